// What PCI classes, ids and the names of network devices tell.
#pragma once

#include <cstdint>
#include <string_view>

#include "topology/machine.h"

namespace sennit::topo {

inline constexpr uint16_t kNvidiaVendor = 0x10de;
inline constexpr uint16_t kAmdVendor = 0x1002;

// Classes are the upper two bytes of the class code.
inline constexpr int kHostBridgeClass = 0x0600;
inline constexpr int kPciBridgeClass = 0x0604;
inline constexpr int kNvSwitchClass = 0x0680;

// Not a board's display adapter. A vendor of 0 is unknown, and gets the benefit of the doubt.
bool is_gpu_class(int pci_class, uint16_t vendor);
bool is_nic_class(int pci_class);

// Of a verbs or libfabric device with this name, on a function of this class.
LinkLayer rdma_layer(std::string_view name, int pci_class);
// Of a function whose devices are not known.
LinkLayer layer_of_class(int pci_class);

// Fills in a GPU's model and architecture, where they are missing and its ids are known.
void identify_gpu(Node& gpu);

}  // namespace sennit::topo
