// Counters, Prometheus's text and NVTX ranges.
#include <gmock/gmock.h>

#include "faults/arena.h"
#include "support/ints.h"

namespace sennit::test {
namespace {

std::string metrics() {
  size_t length = 0;
  EXPECT_OK(sennit_metrics_text(nullptr, 0, &length));
  std::string text(length + 10'000, '#');  // other ranks of this process may add lines meanwhile
  EXPECT_OK(sennit_metrics_text(text.data(), text.size(), &length));
  EXPECT_EQ(text[length], '\0');
  return text.substr(0, length);
}

TEST(Counters, AddUpEachKindOfCallAndTheTimeSpentWaiting) {
  run_ranks(2, [](Rank& rank) {
    sennit_config config = sennit_default_config();
    config.name = "d\"p\\";
    const Comm comm = rank.join(config);
    Ints small = ints(3, 0), large = ints(50'000, 0), gathered = ints(6, 0);
    sennit_counters counters = {};
    counters.struct_size = sizeof counters;
    if (rank.index == 1) rank.await(1);
    const HostStream stream;
    EXPECT_OK(sum(small, comm, stream));
    if (rank.index == 0) {
      wait_until([&] {
        return sennit_comm_get_counters(comm, &counters) != SENNIT_SUCCESS || counters.seconds_waiting > 0.02;
      });
      rank.post();
    }
    EXPECT_OK(sum(large, comm));
    EXPECT_OK(sennit_all_gather(small.data(), gathered.data(), 3, SENNIT_INT32, comm, SENNIT_BLOCKING));
    EXPECT_OK(rank.index == 0 ? send(small, 1, comm) : receive(small, 0, comm));
    ASSERT_OK(sennit_comm_get_counters(comm, &counters));
    EXPECT_EQ(counters.collectives, 3U);
    EXPECT_EQ(counters.collective_bytes, 12U + 200'000 + 24);
    EXPECT_EQ(std::pair(counters.sends, counters.sent_bytes),
              rank.index == 0 ? std::pair(1UL, 12UL) : std::pair(0UL, 0UL));
    EXPECT_EQ(counters.receives + counters.sends, 1U);
    EXPECT_EQ(counters.received_bytes + counters.sent_bytes, 12U);

    const std::string labels = R"(name="d\"p\\",rank=")" + std::to_string(rank.index) + R"(",call="all_reduce"} )";
    EXPECT_THAT(metrics(), testing::AllOf(testing::HasSubstr("# TYPE sennit_calls_total counter\nsennit_calls_total{"),
                                          testing::HasSubstr(labels + "2\n"), testing::HasSubstr(labels + "200012\n")));
    rank.barrier();
  });
}

TEST(Counters, RefuseBadArgumentsAndCutTheTextToFit) {
  run_ranks(1, [](Rank& rank) {
    EXPECT_THAT(metrics(), testing::Not(testing::HasSubstr("{")));
    const Comm comm = rank.join();
    sennit_counters counters = {};
    char text[5];
    size_t length = 0;
    EXPECT_ERROR(sennit_comm_get_counters(comm, &counters), INVALID_ARGUMENT, "struct_size");
    EXPECT_ERROR(sennit_metrics_text(nullptr, 5, &length), INVALID_ARGUMENT, "text");
    EXPECT_OK(sennit_metrics_text(text, sizeof text, &length));
    EXPECT_STREQ(text, "# HE");
    EXPECT_GT(length, sizeof text);
  });
}

#ifdef HAS_NVTX
TEST(Nvtx, AToolSeesARangeAroundEachCall) {
  run_processes(2, [](Rank& rank) {
    set_variables({{"NVTX_INJECTION64_PATH", STAND_INS "/libnvtx_listener.so"}});
    EXPECT_EQ(capture_log([&] {
                const Comm comm = rank.join();
                EXPECT_TRUE(works(comm));
                EXPECT_OK(sennit_barrier(comm, SENNIT_BLOCKING));
              }),
              "domain Sennit\nstart 1: all_reduce, 4 bytes\nend 1\nstart 2: barrier, 0 bytes\nend 2\n");
  });
}
#endif

}  // namespace
}  // namespace sennit::test
