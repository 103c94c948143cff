#include <algorithm>

#include "gpusim/machine/decode/draft.h"

namespace gpusim {
namespace {

void split_into_blocks(const Draft& draft, FlowGraph& graph) {
  std::vector<bool> starts(draft.steps.size() + 1);
  starts[0] = true;
  for (const uint32_t step : draft.labels) starts[step] = true;
  for (uint32_t i = 0; i < draft.steps.size(); ++i) {
    if (draft.steps[i].leaves) starts[i + 1] = true;
    if (starts[i]) graph.blocks.emplace_back().begin = i;
    graph.blocks.back().end = i + 1;
    graph.block_of_step.push_back(static_cast<uint32_t>(graph.blocks.size() - 1));
  }
}

void connect(const Draft& draft, const Program& program, FlowGraph& graph) {
  for (BasicBlock& block : graph.blocks) {
    const Step& last = draft.steps[block.end - 1];
    const auto lead_to = [&](uint32_t step) { block.successors.push_back(graph.block_of_step[step]); };
    if (last.label >= 0) lead_to(draft.labels[last.label]);
    if (last.table >= 0) {
      for (const uint32_t label : program.branch_tables[last.table]) lead_to(draft.labels[label]);
    }
    if (last.falls_through()) lead_to(block.end);
  }
}

// Sorts strongly connected components topologically, then each one's inside in the same way without its head.
class LoopSorter {
 public:
  explicit LoopSorter(const std::vector<BasicBlock>& blocks) : blocks_(blocks), number_(blocks.size(), kUnseen) {}

  std::vector<uint32_t> sort() {
    sort_from(0);
    std::reverse(backwards_.begin(), backwards_.end());
    return std::move(backwards_);
  }

 private:
  static constexpr uint32_t kUnseen = 0, kPlaced = ~0U;

  struct Visit {
    uint32_t block, lowest;
    size_t next_edge = 0;
  };

  // Tarjan's search, with a stack of its own, for a function may be a chain of many thousand blocks.
  void sort_from(uint32_t root) {
    std::vector<Visit> path;
    std::vector<uint32_t> open;
    const auto enter = [&](uint32_t block) {
      path.push_back({block, number_[block] = ++count_});
      open.push_back(block);
    };
    enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      const std::vector<uint32_t>& successors = blocks_[visit.block].successors;
      if (visit.next_edge < successors.size()) {
        const uint32_t next = successors[visit.next_edge++];
        if (number_[next] == kUnseen) {
          enter(next);
        } else {
          visit.lowest = std::min(visit.lowest, number_[next]);
        }
        continue;
      }
      const Visit done = visit;
      path.pop_back();
      if (!path.empty()) path.back().lowest = std::min(path.back().lowest, done.lowest);
      if (done.lowest == number_[done.block]) place_component(done.block, open);
    }
  }

  void place_component(uint32_t head, std::vector<uint32_t>& open) {
    for (; open.back() != head; open.pop_back()) number_[open.back()] = kUnseen;
    open.pop_back();
    number_[head] = kPlaced;
    for (const uint32_t next : blocks_[head].successors) {
      if (number_[next] == kUnseen) sort_from(next);
    }
    backwards_.push_back(head);
  }

  const std::vector<BasicBlock>& blocks_;
  std::vector<uint32_t> number_;
  std::vector<uint32_t> backwards_;
  uint32_t count_ = 0;
};

}  // namespace

FlowGraph analyse_flow(const Draft& draft, const Program& program) {
  FlowGraph graph;
  split_into_blocks(draft, graph);
  connect(draft, program, graph);
  graph.order = LoopSorter(graph.blocks).sort();
  for (const uint32_t block : graph.order) {
    for (const uint32_t next : graph.blocks[block].successors) graph.blocks[next].predecessors.push_back(block);
  }
  return graph;
}

}  // namespace gpusim
