#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "topology/files/bounds.h"
#include "topology/files/fields.h"
#include "topology/files/hwloc.h"
#include "topology/files/link_tally.h"
#include "topology/files/pci_ids.h"

namespace sennit::topo {
namespace {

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

// hwloc gives a pair's total, having counted each NVLink at its generation's nominal rate.
Link split_into_lanes(Node gpu, LinkKind kind, double gbps) {
  identify_gpu(gpu);
  const bool is_first_generation = gpu.gpu.sm == 60 || (gpu.gpu.sm == 0 && std::fmod(gbps, 25) != 0);
  const double nominal = is_first_generation ? 20 : gpu.gpu.sm >= 100 ? 50 : 25;
  Link link;
  link.kind = kind;
  link.lanes = kind == LinkKind::kXgmi ? 1 : std::max(static_cast<int>(std::lround(gbps / nominal)), 1);
  link.lane_gbps = gbps / link.lanes;
  return link;
}

void read_bandwidths(const Xml& xml, Element matrix, LinkKind kind, const HwlocObjects& objects, const Machine& machine,
                     LinkTally& tally) {
  const size_t count = xml.integer(matrix, "nbobjs", 0, kMostMatrixRows, 0);
  const auto indexes = words_in(matrix, "indexes", count);
  const auto values = words_in(matrix, "u64values", count * count);
  if (indexes.size() != count || values.size() != count * count) {
    refuse(xml.place(matrix), fmt::format("the matrix of bandwidths does not have {} rows and columns", count),
           "Export the file again");
  }
  std::vector<int> nodes;
  for (const std::string_view index : indexes) {
    const auto object = objects.find(index.substr(index.find(':') + 1));  // "OSDev:332", or "332"
    nodes.push_back(object == objects.end() ? kNoNode : object->second);
  }
  for (size_t row = 0; row < count; ++row) {
    if (nodes[row] < 0 || machine.nodes[nodes[row]].kind != NodeKind::kGpu) continue;
    for (size_t column = 0; column < count; ++column) {
      if (nodes[column] == kNoNode || nodes[column] == nodes[row]) continue;
      const std::string_view value = values[row * count + column];
      const double gbps = static_cast<double>(parse_integer(value).value_or(-1)) / 1000;
      if (gbps < 0 || gbps > kMostGbps) {
        refuse(xml.place(matrix), fmt::format("\"{}\" is not a link's bandwidth in MB/s", printable(value)),
               "Export the file again");
      }
      if (gbps == 0) continue;
      Link link = split_into_lanes(machine.nodes[nodes[row]], kind, gbps);
      link.from = nodes[row];
      link.to = nodes[column] == kAnyNvSwitch ? tally.nvswitch() : nodes[column];
      tally.add(link);
    }
  }
}

}  // namespace

void read_hwloc_links(const Xml& xml, const HwlocObjects& objects, Machine& machine) {
  LinkTally tally(machine);
  for (const auto& [name, kind] :
       {std::pair("NVLinkBandwidth", LinkKind::kNvlink), {"XGMIBandwidth", LinkKind::kXgmi}}) {
    // A <distances2hetero>, or a <distances2> if all of its objects are GPUs.
    const Element matrix = xml.root().find_child_by_attribute("name", name);
    if (matrix) read_bandwidths(xml, matrix, kind, objects, machine, tally);
  }
  tally.settle();
}

}  // namespace sennit::topo
