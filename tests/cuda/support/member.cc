#include "cuda/support/member.h"

namespace sennit::test {

std::vector<Call> every_collective(int ranks, size_t bytes, uint64_t seed) {
  Random random(seed);
  std::vector<Call> calls;
  for (const Collective collective : kCollectives) {
    calls.push_back(random_call(random, collective, bytes / 2 + 1 + random.below(bytes / 2), ranks));
  }
  return calls;
}

testing::AssertionResult works_on_gpu(Endpoint& endpoint) {
  for (const Call& call : {Call{kAllReduce, 33}, Call{kAllReduce, 9001, SENNIT_INT32}, Call{kExchange, 300}}) {
    if (testing::AssertionResult result = runs_correctly(call, endpoint); !result) return result;
  }
  return testing::AssertionSuccess();
}

Team::Team(const std::vector<int>& devices, size_t window_bytes) {
  std::vector<sennit_comm> comms(devices.size());
  EXPECT_OK(sennit_comm_init_all(comms.data(), static_cast<int>(comms.size()), nullptr));
  EXPECT_OK(sennit_group_start());
  for (size_t rank = 0; rank < comms.size(); ++rank) {
    ranks.emplace_back(Comm(comms[rank]), gpus.emplace_back(devices[rank]), window_bytes);
  }
  EXPECT_OK(sennit_group_end());
}

std::deque<CheckedCall> Team::prepare(const Call& call) {
  std::deque<CheckedCall> calls;
  for (Endpoint& rank : ranks) calls.emplace_back(call, rank);
  return calls;
}

sennit_status Team::issue(const std::deque<CheckedCall>& calls) {
  EXPECT_OK(sennit_group_start());
  for (size_t rank = 0; rank < calls.size(); ++rank) EXPECT_OK(calls[rank].issue(gpus[rank].stream(0)));
  return sennit_group_end();
}

testing::AssertionResult Team::finish(const std::deque<CheckedCall>& calls) {
  for (size_t rank = 0; rank < calls.size(); ++rank) {
    testing::AssertionResult result = succeeded(gpus[rank].synchronize());
    if (result) result = calls[rank].verify();
    if (!result) return result;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Team::runs_correctly(const Call& call) {
  const std::deque<CheckedCall> calls = prepare(call);
  const sennit_status status = issue(calls);
  return (status == SENNIT_SUCCESS ? finish(calls) : succeeded(status)) << "\nin " << describe(call);
}

}  // namespace sennit::test
