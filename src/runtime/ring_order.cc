#include "runtime/ring_order.h"

#include <algorithm>
#include <numeric>

#include "base/log.h"
#include "topology/detect/detect.h"

namespace sennit {

void RingOrder::publish(std::span<const HostShare> ranks) const {
  if (ranks.size() <= 2) {
    std::iota(entries_.begin(), entries_.end(), 0);
    return;
  }
  const std::vector<int> order = topo::order_by_cpus(ranks);
  std::copy(order.begin(), order.end(), entries_.begin());
  if (!logs(LogLevel::kInfo)) return;
  std::string text;
  for (const int rank : order) text += fmt::format(" {}", rank);
  log(LogLevel::kInfo, "rings and trees on the host take the ranks in the order{}.", text);
}

}  // namespace sennit
