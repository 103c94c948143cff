// hwloc's matrices of bandwidths. Their figures are nominal, so they serve only to count links.
#include <algorithm>

#include "base/text.h"
#include "topology/files/bounds.h"
#include "topology/files/fields.h"
#include "topology/files/hwloc.h"
#include "topology/files/link_tally.h"
#include "topology/files/pci_ids.h"

namespace sennit::topo {
namespace {

// A <distances2hetero>, or a <distances2> if all of its objects are GPUs: for each GPU, its values by peer.
using Distances = std::map<int, std::map<int, int64_t>>;

// hwloc spreads a list over several elements. This stops once there are more than `most` words.
std::vector<std::string_view> words_in(Element matrix, const char* name, size_t most) {
  std::vector<std::string_view> words;
  for (const Element part : matrix.children(name)) {
    std::string_view text = part.child_value();
    for (auto word = take_word(text); !word.empty() && words.size() <= most; word = take_word(text)) {
      words.push_back(word);
    }
  }
  return words;
}

Distances read_distances(const Xml& xml, const char* name, const HwlocObjects& objects, const Machine& machine) {
  const Element matrix = xml.root().find_child_by_attribute("name", name);
  const size_t count = xml.integer(matrix, "nbobjs", 0, kMostMatrixRows, 0);
  const auto indexes = words_in(matrix, "indexes", count);
  const auto values = words_in(matrix, "u64values", count * count);
  if (indexes.size() != count || values.size() != count * count) {
    refuse(xml.place(matrix), fmt::format("{} does not have {} rows and columns", name, count),
           "Export the file again");
  }
  std::vector<int> nodes;
  for (const std::string_view index : indexes) {
    const auto object = objects.find(index.substr(index.find(':') + 1));  // "OSDev:332", or "332"
    nodes.push_back(object == objects.end() ? kNoNode : object->second);
  }
  Distances distances;
  for (size_t row = 0; row < count; ++row) {
    if (nodes[row] < 0 || machine.nodes[nodes[row]].kind != NodeKind::kGpu) continue;
    for (size_t column = 0; column < count; ++column) {
      if (nodes[column] == kNoNode || nodes[column] == nodes[row]) continue;
      const std::string_view text = values[row * count + column];
      const int64_t value = parse_integer(text).value_or(-1);
      if (value < 0 || value > static_cast<int64_t>(kMostGbps) * 1000) {
        refuse(xml.place(matrix), fmt::format("{} has \"{}\", which no link has", name, printable(text)),
               "Export the file again");
      }
      if (value > 0) distances[nodes[row]][nodes[column]] += value;
    }
  }
  return distances;
}

// The MB/s at which hwloc counted each of a GPU's NVLinks. Some releases count 50000 from Ampere on, though those GPUs'
// links carry half that: it shows as more links than the GPU has.
int64_t nominal_nvlink_rate(int sm, int64_t total) {
  if (sm == 60 || (sm == 0 && total % 25000 != 0)) return 20000;
  const int64_t most_links = sm == 80 ? 12 : sm == 86 ? 4 : 18;
  return sm >= 100 || total > 25000 * most_links ? 50000 : 25000;
}

}  // namespace

void read_hwloc_links(const Xml& xml, const HwlocObjects& objects, Machine& machine) {
  LinkTally tally(machine);
  for (const auto& [gpu, peers] : read_distances(xml, "NVLinkBandwidth", objects, machine)) {
    identify_gpu(machine.nodes[gpu]);
    int64_t total = 0;
    for (const auto& [peer, mbps] : peers) total += mbps;
    const int sm = machine.nodes[gpu].gpu.sm;
    const int64_t rate = nominal_nvlink_rate(sm, total);
    for (const auto& [peer, mbps] : peers) {
      const int lanes = static_cast<int>(std::clamp<int64_t>((mbps + rate / 2) / rate, 1, kMostLanes + 1));
      const double lane_gbps = sm == 0 ? static_cast<double>(rate) / 1000 : 0;
      tally.add({LinkKind::kNvlink, gpu, peer == kAnyNvSwitch ? tally.nvswitch() : peer, lanes, lane_gbps});
    }
  }
  // Any two GPUs of a hive have the same bandwidth there, however many others lie between them.
  Distances hops = read_distances(xml, "XGMIHops", objects, machine);
  for (const auto& [gpu, peers] : read_distances(xml, "XGMIBandwidth", objects, machine)) {
    for (const auto& [peer, mbps] : peers) {
      if (peer != kAnyNvSwitch && hops[gpu][peer] <= 1) tally.add({LinkKind::kXgmi, gpu, peer, 1});
    }
  }
  tally.settle();
}

}  // namespace sennit::topo
