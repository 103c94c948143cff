// What every transport must do. soft_roce.sh runs it on real verbs too.
#include <unistd.h>

#include <fstream>
#include <optional>
#include <thread>

#include "network/cluster.h"
#include "support/checked_call.h"
#include "support/ints.h"
#include "support/process.h"
#include "support/scale.h"

namespace sennit::test {
namespace {

struct Kind {
  enum Wiring { kVeth, kStandIn, kSoftRoce };

  const char* label;
  const char* name;  // as the library reports it
  std::map<std::string, std::string> variables;
  Wiring wiring;
};

std::vector<Kind> kinds() {
  if (std::getenv("SOFT_ROCE_GUEST") != nullptr) return {{"SoftRoce", "verbs", {}, Kind::kSoftRoce}};
  const auto nccl = [](const char* label, const char* version) {
    return Kind{label,
                "nccl_net",
                {{"NCCL_NET_PLUGIN", STAND_INS "/libnccl-net-v" + std::string(version) + ".so"}},
                Kind::kStandIn};
  };
  const std::string hostile = STAND_INS "/libsennit_transport_hostile.so";
  std::vector<Kind> all = {
      {"Tcp", "tcp", {}, Kind::kVeth},
      {"Example", "example", {{"SENNIT_TRANSPORTS", STAND_INS "/libsennit_transport_example.so"}}, Kind::kVeth},
      {"HostileInfiniband", "hostile", {{"SENNIT_TRANSPORTS", hostile}}, Kind::kStandIn},
      nccl("NcclPlugin12", "12")};
  // UCX patches the C library's allocator, which the sanitizers own.
  if (kSanitized) return all;
  all.insert(
      all.end(),
      {{"Ucx",
        "ucx",
        {{"SENNIT_TRANSPORTS", "ucx"}, {"UCX_TLS", "tcp"}, {"UCX_NET_DEVICES", "eth0"}, {"UCX_LOG_LEVEL", "fatal"}},
        Kind::kVeth},
       {"HostileRoce", "hostile", {{"SENNIT_TRANSPORTS", hostile}, {"HOSTILE_VERBS", "roce"}}, Kind::kStandIn},
       nccl("NcclPlugin9", "9"),
       nccl("NcclPlugin10", "10"),
       nccl("NcclPlugin11", "11")});
  return all;
}

class Transport : public testing::TestWithParam<Kind> {
 protected:
  void SetUp() override { REQUIRE_NAMESPACES(); }

  // Stand-ins and Soft-RoCE live in one namespace, where only their names tell the hosts apart.
  static void run(const std::vector<int>& hosts, const RankBody& body) {
    const Kind& kind = GetParam();
    std::optional<Cluster> cluster;
    if (kind.wiring != Kind::kSoftRoce)
      cluster.emplace(kind.wiring == Kind::kVeth ? hosts.back() + 1 : 1, kind.wiring == Kind::kVeth ? 1 : 0);
    run_processes(static_cast<int>(hosts.size()), [&](Rank& rank) {
      if (cluster) cluster->enter(kind.wiring == Kind::kVeth ? hosts[rank.index] : 0);
      set_variables(kind.variables);
      set_variables({{"SENNIT_HOST_ID", "host" + std::to_string(hosts[rank.index])}});
      body(rank);
    });
  }

  // Soft-RoCE counts packets, each of up to 4 KiB.
  static uint64_t bytes_on_rail(int rail) {
    if (GetParam().wiring == Kind::kVeth) return bytes_sent();
    uint64_t packets = 0;
    std::ifstream("/sys/class/infiniband/rxe" + std::to_string(rail) + "/ports/1/hw_counters/sent_pkts") >> packets;
    return packets * 4096;
  }
  static bool is_slow() { return kSanitized || GetParam().wiring != Kind::kVeth; }
};
INSTANTIATE_TEST_SUITE_P(Each, Transport, testing::ValuesIn(kinds()), [](const auto& one) { return one.param.label; });

TEST_P(Transport, CarriesEveryCollective) {
  for (const std::vector<int>& hosts : {std::vector{0, 1}, {0, 0, 1}}) {
    run(hosts, [](Rank& rank) {
      const auto device = make_device();
      Endpoint endpoint(rank.join(), *device, size_t{4} << 20);
      Random random(rank.size);
      for (const Collective collective : kCollectives) {
        for (const size_t most : {size_t{8}, size_t{300}, size_t{5000}, size_t{600'000}}) {
          if (is_slow() && !random.one_in(most > 5000 ? 6 : 2)) continue;
          ASSERT_TRUE(
              runs_correctly(random_call(random, collective, most / 2 + random.below(most / 2), rank.size), endpoint));
        }
      }
    });
  }
}

TEST_P(Transport, IsTheOneThatCarriesTheBytesAndSendsWindowsInPlace) {
  run({0, 1}, [](Rank& rank) {
    const Comm comm = rank.join();
    const uint64_t before[] = {bytes_on_rail(0), bytes_on_rail(1)};
    for (int again = 0; again < 2; ++again) {
      const Window window(comm, kManyInts * 4);
      auto* data = window.as<int32_t>();
      std::fill_n(data, kManyInts, again + rank.index);
      ASSERT_OK(sennit_all_reduce(data, data, kManyInts, SENNIT_INT32, SENNIT_SUM, comm, SENNIT_BLOCKING));
      EXPECT_TRUE(all_are(Ints(data, data + kManyInts), 2 * again + 1));
      EXPECT_STREQ(comm.info().transport, GetParam().name);
      EXPECT_STREQ(comm.info().protocol, "direct");
    }
    rank.barrier();
    for (int rail = 0; rail < 2 && GetParam().wiring != Kind::kStandIn; ++rail) {
      EXPECT_GE(bytes_on_rail(rail) - before[rail], 2 * kManyInts * 4);
    }
  });
}

TEST_P(Transport, LetsASenderRunAheadAndLeave) {
  run({0, 1}, [](Rank& rank) {
    const Comm comm = rank.join();
    Ints data = {rank.index};
    ASSERT_OK(send(data, 1 - rank.index, comm));
    ASSERT_OK(receive(data, 1 - rank.index, comm));
    EXPECT_EQ(data[0], 1 - rank.index);
    for (int32_t number = 0; number < 600; ++number) {
      if (rank.index == 1 && number % 560 == 0) usleep(number == 0 ? 50'000 : 500'000);
      data = ints(1 + number % 70, rank.index == 0 ? number : -1);
      ASSERT_OK(rank.index == 0 ? send(data, 1, comm) : receive(data, 0, comm));
      ASSERT_TRUE(all_are(data, number));
    }
    EXPECT_STREQ(comm.info().transport, GetParam().name);
  });
}

TEST_P(Transport, NamesAPeerThatIsKilledAmidCalls) {
  run({0, 1}, [](Rank& rank) {
    const Comm comm = rank.join();
    Ints data = ints(kManyInts / 4, 0);
    ASSERT_OK(sum(data, comm));
    EXPECT_STREQ(comm.info().transport, GetParam().name);
    rank.barrier();
    const std::jthread killer([&] {
      linger();
      if (rank.index == 1) rank.die();
    });
    sennit_status status = SENNIT_SUCCESS;
    while (status == SENNIT_SUCCESS) status = sum(data, comm);
    EXPECT_ERROR(status, REMOTE, "rank 1 (host1, pid");
  });
}

TEST_P(Transport, FindsALongerMessageThanExpectedAndOverrunsNothing) {
  run({0, 1}, [](Rank& rank) {
    const Comm comm = rank.join();
    Ints data = ints(5000, 1 - rank.index);
    sennit_status status =
        rank.index == 0 ? send(data, 1, comm) : sennit_recv(data.data(), 4, SENNIT_INT32, 0, comm, SENNIT_BLOCKING);
    if (status == SENNIT_SUCCESS) status = sennit_barrier(comm, SENNIT_BLOCKING);
    EXPECT_ERROR(status, MISMATCH, "20000 bytes", "expected 16");
    EXPECT_TRUE(all_are(Ints(data.begin() + 4, data.end()), 1 - rank.index));
  });
}

}  // namespace
}  // namespace sennit::test
