#include "topology/files/link_tally.h"

#include <algorithm>

#include "base/text.h"
#include "topology/files/bounds.h"

namespace sennit::topo {

int LinkTally::nvswitch() {
  if (nvswitch_ == kNoNode) {
    Node node;
    node.kind = NodeKind::kNvSwitch;
    nvswitch_ = machine_.add(node);
  }
  return nvswitch_;
}

void LinkTally::add(const Link& link) {
  if (link.lanes == 0) return;
  const auto [entry, is_new] = seen_.try_emplace({link.from, link.to}, link);
  // The sum stops just past the limit, where finish() refuses it.
  if (!is_new) entry->second.lanes = std::min(entry->second.lanes + link.lanes, kMostLanes + 1);
}

void LinkTally::settle() {
  int disputes = 0;
  for (auto [ends, link] : seen_) {
    const auto reverse = seen_.find({link.to, link.from});
    if (reverse != seen_.end()) {
      if (link.from > link.to) continue;
      disputes += link.lanes != reverse->second.lanes ? 1 : 0;
      link.lanes = std::min(link.lanes, reverse->second.lanes);
    } else if (link.from > link.to && machine_.nodes[link.to].kind == NodeKind::kGpu) {
      std::swap(link.from, link.to);
    }
    machine_.links.push_back(link);
  }
  std::sort(machine_.links.begin(), machine_.links.end(),
            [](const Link& a, const Link& b) { return std::pair(a.from, a.to) < std::pair(b.from, b.to); });
  if (disputes > 0) {
    machine_.remarks.push_back(
        fmt::format("The two ends disagree on the links of {} pair(s) of GPUs. The lower count is used.", disputes));
  }
}

}  // namespace sennit::topo
