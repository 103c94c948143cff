// The memory model: each pattern passes in its right forms and fails in its wrong ones.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "gpusim/machine/tests/rig.h"

namespace gpusim::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// The data is at 0, the flags at 1024 and 2048, and what the receiver saw at 3072.
constexpr size_t kSeen = 3072;

std::string await(const std::string& load, int offset, int value = 1) {
  return "{ wait: " + load + ".u32 %r9, [%m+" + std::to_string(offset) + "]; setp.lt.u32 %p9, %r9, " +
         std::to_string(value) + "; @%p9 bra wait; }";
}

enum class Apart { kBlocks, kGrids, kGpus, kProcesses };

// Returns the faults of both.
std::string run_pair(const Rig& rig, Apart apart, const std::string& first, const std::string& second, uint32_t threads,
                     uint64_t seed) {
  if (apart == Apart::kBlocks) {
    return outcome(rig.run("setp.eq.u32 %p8, %b, 1; @%p8 bra second; {" + first + "} exit; second: {" + second + "}", 2,
                           threads, seed));
  }
  std::atomic<bool> stop = false;
  const auto run = [&](const std::string& body, uint64_t scope_id) {
    Launch launch = rig.launch(1, threads, seed);
    launch.scope_id = scope_id;
    launch.stop = &stop;
    std::string result = outcome(Rig::run(module_with(body), launch));
    if (!result.empty()) stop = true;
    return result;
  };
  if (apart == Apart::kProcesses) {
    const pid_t child = fork();
    if (child == 0) _exit(run(first, 0).empty() ? 0 : 1);
    const std::string result = run(second, 0);
    int status = 0;
    waitpid(child, &status, 0);
    return result + (status != 0 ? "the child failed" : "");
  }
  std::string other;
  std::thread thread([&] { other = run(first, 0); });
  const std::string result = run(second, apart == Apart::kGpus ? 1 : 0);
  thread.join();
  return result + other;
}

// Whether a message arrives intact. The receiver has never read the data before. The sender stays until it is read,
// so that the outcome owes nothing to timing.
bool delivers(Apart apart, const std::string& signal, const std::string& wait, uint64_t seed = 0) {
  const Rig rig;
  const std::string sender =
      await("ld.relaxed.sys", 2048) + "st.u32 [%m], 42;" + signal + await("ld.relaxed.sys", 2048, 2);
  const std::string receiver = "ld.relaxed.sys.u32 %r1, [%m+1024]; st.relaxed.sys.u32 [%m+2048], 1;" + wait +
                               "ld.u32 %r1, [%m]; st.u32 [%m+3072], %r1; st.release.sys.u32 [%m+2048], 2;";
  return run_pair(rig, apart, sender, receiver, 1, seed).empty() && rig.at(kSeen) == 42;
}

std::string flag(const std::string& store) { return store + ".u32 [%m+1024], 1;"; }

TEST(MachineMemory, AMessageNeedsBothAReleaseAndAnAcquire) {
  for (const Apart apart : {Apart::kBlocks, Apart::kGrids, Apart::kGpus, Apart::kProcesses}) {
    SCOPED_TRACE(static_cast<int>(apart));
    EXPECT_TRUE(delivers(apart, flag("st.release.sys"), await("ld.acquire.sys", 1024)));
    EXPECT_TRUE(
        delivers(apart, "membar.sys;" + flag("st.volatile"), await("ld.volatile", 1024) + "fence.acq_rel.sys;"));
    EXPECT_FALSE(delivers(apart, flag("st.relaxed.sys"), await("ld.acquire.sys", 1024)));
    EXPECT_FALSE(delivers(apart, flag("st.release.sys"), await("ld.relaxed.sys", 1024)));
  }
}

TEST(MachineMemory, GpuScopeSufficesOnlyWithinOneGpuAndProcess) {
  for (const Apart apart : {Apart::kBlocks, Apart::kGrids, Apart::kGpus, Apart::kProcesses}) {
    SCOPED_TRACE(static_cast<int>(apart));
    const bool suffices = apart <= Apart::kGrids;
    EXPECT_EQ(delivers(apart, flag("st.release.gpu"), await("ld.acquire.sys", 1024)), suffices);
    EXPECT_EQ(delivers(apart, flag("st.release.sys"), await("ld.acquire.gpu", 1024)), suffices);
    EXPECT_EQ(delivers(apart, "membar.gl;" + flag("red.add"), await("ld.relaxed.gpu", 1024) + "fence.acq_rel.gpu;"),
              suffices);
  }
  EXPECT_FALSE(delivers(Apart::kBlocks, flag("st.release.cta"), await("ld.acquire.gpu", 1024)));
  EXPECT_FALSE(delivers(Apart::kBlocks, flag("st.release.gpu"), await("ld.acquire.cta", 1024)));
}

TEST(MachineMemory, TheStrongModelForgivesMissingOrder) {
  const ScopedVariable model("GPUSIM_MEMORY", "strong");
  EXPECT_TRUE(delivers(Apart::kGpus, flag("st.relaxed.gpu"), await("ld.relaxed.gpu", 1024)));
}

TEST(MachineMemory, TheStrictModelRefusesANarrowPollOfAnotherGpu) {
  const ScopedVariable model("GPUSIM_MEMORY", "strict");
  const std::string wait =
      "ld.relaxed.gpu.u32 %r1, [%m+1024]; st.relaxed.sys.u32 [%m+2048], 1;" + await("ld.relaxed.gpu", 1024);
  const std::string signal = await("ld.relaxed.sys", 2048) + flag("st.relaxed.sys");
  EXPECT_THAT(run_pair(Rig(), Apart::kGpus, signal, wait, 1, 0), HasSubstr("needs .sys scope"));
  EXPECT_EQ(run_pair(Rig(), Apart::kGrids, signal, wait, 1, 0), "");
}

void expect_host_to_see_relayed_data(const std::string& relay, size_t flag_offset) {
  const Rig rig;
  const std::string body =
      "setp.eq.u32 %p1, %b, 0; @%p1 bra relay; st.u32 [%m], 42; st.release.gpu.u32 [%m+512], 1; exit; relay:" + relay +
      await("ld.relaxed.sys", 2048);
  std::thread gpu([&] { EXPECT_EQ(outcome(rig.run(body, 2)), ""); });
  while (std::atomic_ref(rig.at(flag_offset)).load() != 2) std::this_thread::yield();
  EXPECT_EQ(rig.at(0), 42) << relay;
  std::atomic_ref(rig.at(2048)).store(1);
  gpu.join();
}

TEST(MachineMemory, AReleaseCarriesWhatAnotherBlockReleasedToTheGpu) {
  expect_host_to_see_relayed_data(await("ld.acquire.gpu", 512) + "st.release.sys.u32 [%m+1024], 2;", 1024);
  expect_host_to_see_relayed_data(await("ld.relaxed.gpu", 512) + "fence.acq_rel.sys; st.relaxed.sys.u32 [%m+1024], 2;",
                                  1024);
  expect_host_to_see_relayed_data(await("ld.relaxed.gpu", 512) + "atom.acq_rel.sys.add.u32 %r1, [%m+512], 1;", 512);
}

// 96 threads pass three messages through one buffer. One thread at each end keeps the flags, behind barriers.
const char* const kPipe = R"(
  mad.wide.u32 %d1, %t, 16, %m; setp.eq.u32 %p1, %t, 0; mov.u32 %r1, 0; mov.u32 %r5, 0; setp.eq.u32 %p2, %b, 1; @%p2 bra receive;
send: @!%p1 bra has_room; no_room: ld.acquire.gpu.u32 %r2, [%m+2048]; setp.lt.u32 %p3, %r2, %r1; @%p3 bra no_room;
has_room: bar.sync 0; add.u32 %r1, %r1, 1; st.v4.u32 [%d1+4096], {%r1, %t, %r1, %t}; bar.sync 0;
  @%p1 st.release.gpu.u32 [%m+1024], %r1; setp.lt.u32 %p3, %r1, 3; @%p3 bra send; exit;
receive: add.u32 %r1, %r1, 1; @!%p1 bra is_full; empty: ld.acquire.gpu.u32 %r2, [%m+1024]; setp.lt.u32 %p3, %r2, %r1; @%p3 bra empty;
is_full: bar.sync 0; ld.u32 %r2, [%d1+4096]; mad.lo.u32 %r5, %r5, 10, %r2; bar.sync 0;
  @%p1 st.release.gpu.u32 [%m+2048], %r1; setp.lt.u32 %p3, %r1, 3; @%p3 bra receive; st.u32 [%d1+8192], %r5;)";

bool pipe_works(uint64_t seed) {
  const Rig rig;
  if (rig.run(kPipe, 2, 96, seed)) return false;
  for (size_t thread = 0; thread < 96; ++thread) {
    if (rig.at(8192 + 16 * thread) != 123) return false;
  }
  return true;
}

TEST(MachineMemory, OneThreadsFlagsServeItsBlockThroughBarriers) {
  for (uint64_t seed = 0; seed < 12; ++seed) EXPECT_TRUE(pipe_works(seed)) << seed;
}

TEST(MachineMemory, WeakeningThePipeBreaksIt) {
  const auto module = Module::load(module_with(kPipe));
  const std::vector<std::string> sites = module->ordering_sites(*module->find("k"));
  ASSERT_THAT(sites,
              ElementsAre(StartsWith("acquire -> relaxed: `ld.acquire.gpu.u32 %r2, [%m+2048]` in k"),
                          StartsWith("barrier"), StartsWith("barrier"), StartsWith("release"), StartsWith("acquire"),
                          StartsWith("barrier"), StartsWith("barrier"), StartsWith("release")));
  // The first acquire orders only stores, and the model never moves a store ahead of an earlier load.
  for (size_t site = 1; site < sites.size(); ++site) {
    const ScopedVariable weaken("GPUSIM_WEAKEN", "k:" + std::to_string(site));
    testing::internal::CaptureStderr();
    const bool survives = pipe_works(1) && pipe_works(2) && pipe_works(3);
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr(sites[site]));
    EXPECT_FALSE(survives) << sites[site];
  }
}

TEST(MachineMemory, AnAuditFindsAMissingAcquireBeforeStores) {
  const ScopedVariable model("GPUSIM_MEMORY", "audited");
  for (uint64_t seed = 0; seed < 4; ++seed) EXPECT_TRUE(pipe_works(seed)) << seed;
  const ScopedVariable weaken("GPUSIM_WEAKEN", "k:0");
  EXPECT_THAT(outcome(Rig().run(kPipe, 2, 96)), HasSubstr("its weak store races with a weak load"));
}

TEST(MachineMemory, AnAuditWantsABarrierBetweenOneLanesStoreAndAnothersFlag) {
  const ScopedVariable model("GPUSIM_MEMORY", "audited");
  const auto run = [](const std::string& between) {
    return run_pair(Rig(), Apart::kBlocks,
                    "mad.wide.u32 %d1, %t, 4, %m; st.u32 [%d1], 1;" + between +
                        "fence.acq_rel.gpu; setp.eq.u32 %p1, %t, 0; @%p1 st.relaxed.gpu.u32 [%m+1024], 1;",
                    await("ld.acquire.gpu", 1024) + "ld.u32 %r1, [%m+4];", 2, 0);
  };
  EXPECT_EQ(run("bar.warp.sync 3;"), "");
  EXPECT_THAT(run(""), HasSubstr("its weak load races with a weak store"));
}

TEST(MachineMemory, HandingABufferBackNeedsARelease) {
  const auto run = [](Apart apart, const std::string& store) {
    return run_pair(Rig(), apart, await("ld.acquire.sys", 1024) + "st.u32 [%m], 7; st.release.sys.u32 [%m+2048], 1;",
                    "ld.u32 %r1, [%m];" + flag(store) + await("ld.relaxed.sys", 2048), 1, 0);
  };
  EXPECT_EQ(run(Apart::kGpus, "st.release.sys"), "");
  EXPECT_EQ(run(Apart::kGrids, "st.release.gpu"), "");
  EXPECT_THAT(run(Apart::kBlocks, "st.relaxed.sys"), StartsWith("race"));
  EXPECT_THAT(run(Apart::kProcesses, "st.relaxed.sys"), StartsWith("race"));
  EXPECT_THAT(run(Apart::kGpus, "st.release.gpu"), StartsWith("race"));
}

TEST(MachineMemory, ThreadsNeedABarrierToShareAWord) {
  for (const std::string base : {".shared .u32 s[64]; cvta.shared.u64 %d1, s;", "mov.u64 %d1, %m;"}) {
    const auto run = [&](const std::string& between, int partner, uint64_t seed) {
      std::string body = base + "mad.wide.u32 %d2, %t, 4, %d1; not.b32 %r1, %t; st.u32 [%d2], %r1;";
      body += between;
      body += "xor.b32 %r1, %t, " + std::to_string(partner) + "; mad.wide.u32 %d2, %r1, 4, %d1; ld.u32 %r1, [%d2];";
      return outcome(Rig().run(body, 1, 64, seed));
    };
    for (uint64_t seed = 0; seed < 4; ++seed) {
      EXPECT_EQ(run("bar.sync 0;", 32, seed), "");
      EXPECT_EQ(run("bar.warp.sync -1;", 1, seed), "");
      EXPECT_THAT(run("bar.warp.sync -1;", 32, seed), HasSubstr("no barrier"));
      EXPECT_THAT(run("", 1, seed), HasSubstr("no __syncwarp"));
    }
  }
}

TEST(MachineMemory, AStrongVectorTearsBetweenElementsButNotWithin) {
  const Rig rig;
  ASSERT_EQ(
      run_pair(
          rig, Apart::kBlocks,
          "mov.u32 %r1, 0; next: add.u32 %r1, %r1, 1; mov.b64 %d1, {%r1, %r1}; st.relaxed.gpu.v2.u64 [%m], {%d1, %d1};"
          "wait: ld.relaxed.gpu.u32 %r2, [%m+1024]; setp.lt.u32 %p1, %r2, %r1; @%p1 bra wait; setp.lt.u32 %p1, %r1, "
          "200; @%p1 bra next;",
          "poll: ld.relaxed.gpu.v2.u64 {%d1, %d2}, [%m]; mov.b64 {%r1, %r2}, %d1; setp.ne.u32 %p1, %r1, %r2; @%p1 trap;"
          "setp.ne.u64 %p1, %d1, %d2; @%p1 st.u32 [%m+3072], 1; @!%p1 st.relaxed.gpu.u32 [%m+1024], %r1;"
          "setp.lt.or.u32 %p1, %r1, 200, %p1; @%p1 bra poll;",
          1, 0),
      "");
  EXPECT_EQ(rig.at(kSeen), 1);
}

}  // namespace
}  // namespace gpusim::test
