// Linear scan over live ranges. An instruction writes only its own lanes, so one thread's liveness is all that counts.
#include <algorithm>
#include <queue>
#include <utility>

#include "gpusim/machine/decode/draft.h"

namespace gpusim {
namespace {

constexpr uint32_t kNone = ~0U;

struct Range {
  uint32_t first = kNone, last = 0;
  bool is_unset = false;

  void cover(uint32_t position) {
    first = std::min(first, position);
    last = std::max(last, position);
  }
};

// A block that reads a register before it writes it, or that always writes it.
struct Mention {
  uint32_t id, block;
  bool is_write;
};

class Liveness {
 public:
  Liveness(const Draft& draft, const FlowGraph& graph)
      : graph_(graph),
        ranges_(draft.registers.size()),
        start_(graph.blocks.size()),
        live_in_(graph.blocks.size(), kNone),
        writes_(graph.blocks.size(), kNone) {
    ranges_[kReturnAddress.id].cover(0);  // a caller writes it, even if the function never returns
    std::vector<Mention> mentions = scan(draft);
    std::sort(mentions.begin(), mentions.end(),
              [](const Mention& a, const Mention& b) { return a.id != b.id ? a.id < b.id : a.is_write > b.is_write; });
    for (const Mention& mention : mentions) {
      if (mention.is_write) {
        writes_[mention.block] = mention.id;
      } else {
        extend_back_from(mention.block, mention.id);
      }
    }
  }

  const std::vector<Range>& ranges() const { return ranges_; }

 private:
  std::vector<Mention> scan(const Draft& draft) {
    std::vector<Mention> mentions;
    std::vector<uint32_t> written_in(ranges_.size(), kNone);
    std::vector<bool> crosses_blocks(ranges_.size());
    uint32_t position = 0;
    for (const uint32_t block : graph_.order) {
      start_[block] = position;
      for (uint32_t i = graph_.blocks[block].begin; i < graph_.blocks[block].end; ++i, ++position) {
        const Step& step = draft.steps[i];
        const auto note_read = [&](Value value) {
          if (value.is_register()) ranges_[value.id].cover(position);
          if (value.kind != Value::kRead || written_in[value.id] == block) return;
          mentions.push_back({value.id, block, false});
          crosses_blocks[value.id] = true;
        };
        note_read(step.guard);
        for (const Value value : step.operands) note_read(value);
        for (const Value value : step.operands) {
          if (value.kind != Value::kWritten) continue;
          // A guarded write keeps the old value in other lanes; temporaries of one statement share its guard.
          if (step.guard.kind != Value::kNone && !value.is_temporary) continue;
          written_in[value.id] = block;
          mentions.push_back({value.id, block, true});
        }
      }
    }
    std::erase_if(mentions, [&](const Mention& mention) { return !crosses_blocks[mention.id]; });
    return mentions;
  }

  void extend_back_from(uint32_t reader, uint32_t id) {
    Range& range = ranges_[id];
    for (work_.push_back(reader); !work_.empty();) {
      const uint32_t block = work_.back();
      work_.pop_back();
      if (std::exchange(live_in_[block], id) == id) continue;
      range.cover(start_[block]);
      range.is_unset |= block == 0;
      for (const uint32_t before : graph_.blocks[block].predecessors) {
        range.cover(start_[before] + graph_.blocks[before].end - graph_.blocks[before].begin - 1);
        if (writes_[before] != id) work_.push_back(before);
      }
    }
  }

  const FlowGraph& graph_;
  std::vector<Range> ranges_;
  std::vector<uint32_t> start_, live_in_, writes_;  // by block; the last two hold the register at hand
  std::vector<uint32_t> work_;
};

}  // namespace

Allocation allocate_registers(const Draft& draft, const FlowGraph& graph) {
  const Liveness liveness(draft, graph);
  const std::vector<Range>& ranges = liveness.ranges();
  using Event = std::pair<uint32_t, uint32_t>;  // position, register
  std::vector<Event> births;
  for (uint32_t id = 0; id < ranges.size(); ++id) {
    if (ranges[id].first != kNone) births.emplace_back(ranges[id].first, id);
  }
  std::sort(births.begin(), births.end());

  Allocation allocation;
  allocation.offsets.resize(ranges.size());
  std::priority_queue<Event, std::vector<Event>, std::greater<>> deaths;
  std::array<std::vector<uint32_t>, 3> vacant;
  for (const auto& [position, id] : births) {
    for (; !deaths.empty() && deaths.top().first < position; deaths.pop()) {
      const uint32_t dead = deaths.top().second;
      vacant[static_cast<size_t>(draft.registers[dead])].push_back(allocation.offsets[dead]);
    }
    const uint32_t bytes = register_bytes(draft.registers[id]);
    std::vector<uint32_t>& places = vacant[static_cast<size_t>(draft.registers[id])];
    if (places.empty()) {
      do {
        places.push_back(allocation.bytes);
        allocation.bytes += bytes;
      } while (allocation.bytes % sizeof(Chunk) != 0);
    }
    allocation.offsets[id] = places.back();
    places.pop_back();
    deaths.emplace(ranges[id].last, id);
    if (ranges[id].is_unset) allocation.unset.push_back({allocation.offsets[id], bytes});
  }
  return allocation;
}

}  // namespace gpusim
