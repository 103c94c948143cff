#include "topology/files/pci_ids.h"

#include "topology/files/fields.h"

namespace sennit::topo {
namespace {

// NVIDIA gives each chip a range of device ids.
constexpr struct {
  uint16_t first, last;
  int sm;
} kChips[] = {
    {0x15f0, 0x15ff, 60},  {0x1b00, 0x1d7f, 61},  {0x1d80, 0x1dff, 70},  {0x1e00, 0x1fff, 75}, {0x2080, 0x20ff, 80},
    {0x2180, 0x21ff, 75},  {0x2200, 0x227f, 86},  {0x2300, 0x237f, 90},  {0x2400, 0x25ff, 86}, {0x2680, 0x28ff, 89},
    {0x2900, 0x297f, 100}, {0x2b80, 0x2dff, 120}, {0x3180, 0x31ff, 103},
};

constexpr struct {
  uint16_t device;
  const char* model;
  const char* gcn = nullptr;  // for AMD's
} kProducts[] = {
    {0x15f9, "P100 SXM2"},
    {0x1db1, "V100 SXM2"},
    {0x1db5, "V100 SXM2"},
    {0x1db8, "V100 SXM3"},
    {0x1eb8, "T4"},
    {0x20b0, "A100 SXM4"},
    {0x20b2, "A100 SXM4"},
    {0x20b5, "A100 PCIe"},
    {0x20f1, "A100 PCIe"},
    {0x20f3, "A800 SXM4"},
    {0x2204, "RTX 3090"},
    {0x2230, "RTX A6000"},
    {0x2235, "A40"},
    {0x2237, "A10G"},
    {0x2324, "H800"},
    {0x2330, "H100 SXM5"},
    {0x2331, "H100 PCIe"},
    {0x2335, "H200"},
    {0x2684, "RTX 4090"},
    {0x26b9, "L40S"},
    {0x26ba, "L20"},
    {0x27b8, "L4"},
    {0x2901, "B200"},
    {0x738c, "MI100", "gfx908"},
    {0x740c, "MI250", "gfx90a"},
    {0x740f, "MI210", "gfx90a"},
    {0x74a1, "MI300X", "gfx942"},
};

}  // namespace

bool is_gpu_class(int pci_class, uint16_t vendor) {
  // AMD's plain VGA devices are desktop cards and management controllers.
  if (vendor == kAmdVendor) return pci_class == 0x0380 || pci_class == 0x1200;
  return (vendor == kNvidiaVendor || vendor == 0) && (pci_class >> 8 == 0x03 || pci_class == 0x1200);
}

bool is_nic_class(int pci_class) { return pci_class >> 8 == 0x02 || pci_class == 0x0c06; }

LinkLayer layer_of_class(int pci_class) {
  return pci_class == 0x0207 || pci_class == 0x0c06 ? LinkLayer::kInfiniband : LinkLayer::kUnknown;
}

LinkLayer rdma_layer(std::string_view name, int pci_class) {
  if (starts_with_any(name, {"roce", "bnxt_re", "ionic"})) return LinkLayer::kRoce;
  if (name.starts_with("ib") || layer_of_class(pci_class) == LinkLayer::kInfiniband) return LinkLayer::kInfiniband;
  if (!name.starts_with("mlx")) return LinkLayer::kOtherRdma;
  return pci_class == 0x0200 ? LinkLayer::kRoce : LinkLayer::kInfiniband;
}

void identify_gpu(Node& gpu) {
  for (const auto& chip : kChips) {
    const bool is_chip = gpu.vendor_id == kNvidiaVendor && gpu.device_id >= chip.first && gpu.device_id <= chip.last;
    if (is_chip && gpu.gpu.sm == 0) gpu.gpu.sm = chip.sm;
  }
  for (const auto& product : kProducts) {
    if (gpu.device_id != product.device || gpu.vendor_id != (product.gcn ? kAmdVendor : kNvidiaVendor)) continue;
    if (gpu.model.empty()) gpu.model = product.model;
    if (gpu.gpu.gcn.empty() && product.gcn) gpu.gpu.gcn = product.gcn;
  }
}

}  // namespace sennit::topo
