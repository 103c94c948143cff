#include "kernels/host/executor.h"

#include <gtest/gtest.h>

#include "protocol/fake_peer.h"

namespace sennit::host {
namespace {

// The driver blames a departed peer only if the call then fails to advance.
TEST(Executor, GettingPastOneOfAMovesLinksIsProgress) {
  FakePeer peer;
  const auto memory = std::make_unique<LinkMemory[]>(2);
  Link near[] = {{peer, memory[0], nullptr, 0, false}, {peer, memory[1], nullptr, 0, false}};
  Link far[] = {{peer, memory[0], nullptr, 0, true}, {peer, memory[1], nullptr, 0, true}};
  Plan plan;
  plan.sources.resize(2);
  plan.destinations.resize(1);
  BoundMove& move = plan.lanes.emplace_back().moves.emplace_back();
  move.source_count = 2;
  move.writes_output = move.folds = true;
  move.receives = {{&near[0], 0}, {&near[1], 1}};
  std::byte sum{}, addends[] = {std::byte{2}, std::byte{3}};
  const ProtocolLimits limits{kCellBytes, SIZE_MAX, SIZE_MAX, SIZE_MAX};
  const Binding binding{.input = {}, .output = Buffer::one_block(&sum, 1), .chunk_bytes = 64, .limits = &limits};
  std::atomic<uint32_t> failure{0}, borrowing{0};
  Executor executor({supported_kernels()[0], 64, &failure, &borrowing});

  EXPECT_EQ(executor.advance(plan, binding, 0), Progress::kStalled);
  far[0].send_packet(1, &addends[0], 1);
  EXPECT_EQ(executor.advance(plan, binding, 0), Progress::kAdvanced);
  EXPECT_EQ(executor.advance(plan, binding, 0), Progress::kStalled);
  far[1].send_packet(1, &addends[1], 1);
  EXPECT_EQ(executor.advance(plan, binding, 0), Progress::kDone);
  EXPECT_EQ(sum, std::byte{5});
}

}  // namespace
}  // namespace sennit::host
