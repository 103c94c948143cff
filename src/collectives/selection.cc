#include "collectives/selection.h"

#include <algorithm>

#include "collectives/host_model.h"

namespace sennit {
namespace {

using Method = Selection::Method;

constexpr uint64_t kEndless = UINT64_MAX;
// The model is asked at each fourfold size between these, and then closer where its answer changes.
constexpr uint64_t kSmallestAsked = 64, kLargestAsked = uint64_t{1} << 30, kFinestShare = 16;

// Chooses for one collective and one class of types.
class Chooser {
 public:
  Chooser(const Selection::Inputs& inputs, Collective collective, bool narrow_float, bool in_order)
      : inputs_(inputs),
        collective_(collective),
        narrow_float_(narrow_float),
        in_order_(in_order),
        model_{inputs.ranks, inputs.ranks_per_cpu, inputs.slot_bytes, inputs.cache_bytes},
        demands_{forced_for(collective, in_order, inputs.algorithm), in_order || (narrow_float && inputs.round_once)},
        packet_up_to_(model_.packet_up_to(collective)) {}

  std::vector<Method> ask_model() const {
    std::vector<Method> methods{modelled(kSmallestAsked)};
    const bool has_alternatives = implements(Algorithm::kRing, collective_) && inputs_.ranks > 1;
    for (uint64_t size = kSmallestAsked; has_alternatives && size < kLargestAsked; size *= 4) {
      extend(methods, size, 4 * size, modelled(4 * size));
    }
    methods.back().up_to = kEndless;
    return methods;
  }

  void lay_table_over(std::vector<Method>& methods) const {
    for (const Tuning::Row& row : inputs_.tuning.rows) {
      if (row.collective != collective_ || !allows(row.choice)) continue;
      const auto holding = [&](uint64_t bytes) {
        return std::find_if(methods.begin(), methods.end(), [&](const Method& m) { return bytes <= m.up_to; });
      };
      std::vector<Method> merged;
      if (row.from_bytes > 0) {
        merged.assign(methods.begin(), holding(row.from_bytes - 1) + 1);
        merged.back().up_to = row.from_bytes - 1;
      }
      merged.push_back(method_of(row.choice, row.to_bytes));
      if (row.to_bytes != kEndless) merged.insert(merged.end(), holding(row.to_bytes + 1), methods.end());
      methods = std::move(merged);
    }
  }

 private:
  // The last of `methods` holds at `low`, and `at_high` at `high`.
  void extend(std::vector<Method>& methods, uint64_t low, uint64_t high, const Method& at_high) const {
    if (methods.back().algorithm == at_high.algorithm && methods.back().longest_message == at_high.longest_message) {
      methods.back().up_to = high;
    } else if (high - low <= low / kFinestShare) {
      methods.push_back(at_high);
    } else {
      const uint64_t middle = (low + high) / 2;
      extend(methods, low, middle, modelled(middle));
      extend(methods, middle, high, at_high);
    }
  }

  // Each message gets its own protocol, since those of one call may differ in length.
  Method modelled(uint64_t bytes) const {
    const auto size = static_cast<double>(bytes);
    Choice choice = inputs_.network ? Choice{across(*inputs_.network, size)}
                                    : model_.cheapest(collective_, size, packet_up_to_, demands_);
    choice.protocol = Protocol::kStaged;
    Method method = method_of(choice, bytes);
    if (!inputs_.protocol) method.limits.packet_up_to = packet_up_to_;
    // A Move's packets all have one length, which those of narrow floats and of their partial sums do not.
    if (narrow_float_ && is_pairwise(choice.algorithm)) method.limits.packet_up_to = 0;
    return method;
  }

  Algorithm across(const NetworkModel& network, double bytes) const {
    if (demands_.algorithm) return *demands_.algorithm;
    // 8-bit floats share the row of 16-bit ones.
    return in_order_ ? network.cheapest_in_order(collective_, bytes, narrow_float_ ? growth_of(Type::kBfloat16) : 1)
                     : network.cheapest(collective_, bytes, demands_.folds_at_once, true);
  }

  bool allows(const Choice& choice) const {
    if (demands_.algorithm) return choice.algorithm == demands_.algorithm;
    return !demands_.folds_at_once || folds_at_once(choice.algorithm);
  }

  // Only the setting keeps Staged from lending windows: a table knows nothing of a call's buffers.
  ProtocolLimits limits_of(Protocol protocol) const {
    if (protocol == Protocol::kPacket) return {kMaxPacketBytes, kEndless, kEndless, kEndless};
    if (protocol == Protocol::kDirect) return {0, kSmallestSharedBlock, 0, inputs_.can_read_processes ? 0 : kEndless};
    return {0, kSmallestSharedBlock, inputs_.protocol ? kEndless : kSmallestSharedBlock, kEndless};
  }

  // A forced protocol comes in only here, since it must not change the algorithm, and with it the bits of a sum.
  Method method_of(const Choice& choice, uint64_t up_to) const {
    const Protocol protocol = inputs_.protocol.value_or(choice.protocol);
    const ProtocolLimits limits = limits_of(protocol);
    size_t longest = protocol == Protocol::kPacket ? kMaxPacketBytes : inputs_.slot_bytes;
    if (choice.chunk_bytes != 0) longest = std::min<size_t>(longest, choice.chunk_bytes);
    const bool may_be_simple = choice.algorithm == Algorithm::kOneShot && !inputs_.skips_fast_path && !inputs_.network;
    return {up_to, may_be_simple ? std::min({longest + 1, limits.share_from, limits.lend_mapped_from}) : 0, limits,
            static_cast<uint32_t>(longest), choice.algorithm};
  }

  const Selection::Inputs& inputs_;
  const Collective collective_;
  const bool narrow_float_, in_order_;
  const HostModel model_;
  const HostModel::Demands demands_;
  const size_t packet_up_to_;
};

}  // namespace

Selection::Selection(const Inputs& inputs)
    : stream_from_(inputs.cache_bytes / 4), keeps_order_(inputs.reproducible && has_several_orders(inputs.ranks)) {
  for (int index = 0; index < kCollectiveCount; ++index) {
    const auto collective = static_cast<Collective>(index);
    Smallest& smallest = smallest_[index];
    for (const bool in_order : {false, true}) {
      if (in_order && !(keeps_order_ && reduces(collective))) continue;
      for (const bool narrow_float : {false, true}) {
        Row& row = rows_[index][in_order][narrow_float];
        if (narrow_float && !reduces(collective)) {
          row = rows_[index][0][0];
          continue;
        }
        const Chooser chooser(inputs, collective, narrow_float, in_order);
        row.by_size = chooser.ask_model();
        row.uneven = row.by_size.back();
        chooser.lay_table_over(row.by_size);

        const Method& first = row.by_size[0];
        if (!in_order && !narrow_float) smallest = {kEndless, first.limits.packet_up_to};
        const bool is_alike = first.limits.packet_up_to == smallest.packet_up_to;
        smallest.below = is_alike ? std::min({smallest.below, first.simple_below, first.up_to}) : 0;
      }
    }
  }
}

size_t Selection::Method::chunk_bytes(uint32_t widest_span) const {
  constexpr size_t kLargestElement = 8;
  if (widest_span == 1) return longest_message;
  return std::max<size_t>(longest_message / widest_span / kLargestElement, 1) * kLargestElement;
}

}  // namespace sennit
