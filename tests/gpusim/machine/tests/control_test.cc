// Divergence, calls, barriers, warp-wide instructions, and the scheduling of blocks.
#include <ctime>
#include <set>
#include <thread>

#include "gpusim/machine/tests/rig.h"

namespace gpusim::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// `body` leaves each thread's result in %r0.
template <class F>
void expect_each_thread(const std::string& body, uint32_t threads, F expected, const std::string& outside = "") {
  for (uint64_t seed = 0; seed < 4; ++seed) {
    const Rig rig;
    Launch launch = rig.launch(1, threads, seed);
    launch.dynamic_shared_bytes = 512;
    ASSERT_EQ(outcome(Rig::run(module_with(body + "mad.wide.u32 %d9, %t, 4, %m; st.u32 [%d9], %r0;", outside), launch)),
              "");
    for (uint32_t t = 0; t < threads; ++t)
      ASSERT_EQ(rig.at(4 * size_t{t}), static_cast<uint32_t>(expected(t))) << "thread " << t;
  }
}

TEST(MachineControl, LanesMeetAgainAfterLoopsAndColdBlocks) {
  expect_each_thread(R"(
    mov.u32 %r1, 0;
  head: setp.ge.u32 %p1, %r1, %t; @%p1 bra after; bra body;
  after: setp.eq.u32 %p1, %t, 3; @%p1 bra cold;
  join: activemask.b32 %r0; add.u32 %r0, %r0, %r1; bra end;
  body: add.u32 %r1, %r1, 1; bra head;
  cold: mov.u32 %r1, 100; bra join;
  end:)",
                     32, [](uint32_t t) { return (t == 3 ? 100 : t) - 1; });
}

TEST(MachineControl, ARegisterLivesAroundALoopAndThroughAGuardedWrite) {
  expect_each_thread(R"(
    mov.u32 %r0, 0; mov.u32 %r1, 0; mov.u32 %r2, 7;
  again: add.u32 %r0, %r0, %r2; mul.lo.u32 %r3, %r1, 1000; setp.eq.u32 %p1, %r1, %t; @%p1 mov.u32 %r2, %r3;
    xor.b32 %r4, %r1, -1; neg.s32 %r1, %r4; setp.lt.u32 %p2, %r1, 4; @%p2 bra again;)",
                     8, [](uint32_t t) { return t < 3 ? 7 * (t + 1) + 1000 * t * (3 - t) : 28; });
}

TEST(MachineControl, AnIndexedBranchSendsEachLaneItsWay) {
  expect_each_thread(R"(
    rem.u32 %r1, %t, 3; ways: .branchtargets a, b, c; brx.idx %r1, ways;
  c: mov.u32 %r0, 30; bra end; a: mov.u32 %r0, 10; bra end; b: mov.u32 %r0, 20; end:)",
                     40, [](uint32_t t) { return 10 + t % 3 * 10; });
}

TEST(MachineControl, CallsPassStructsAndKeepTheCallersState) {
  const std::string functions = R"(
    .func (.param .b32 out) twice(.param .b32 in) {
      .reg .b32 x; ld.param.b32 x, [in]; add.u32 x, x, x; st.param.b32 [out], x; ret;
    }
    .func (.param .align 4 .b8 out[8]) both(.param .align 8 .b8 in[16]) {
      .reg .b32 x, y; .reg .b64 at;
      ld.param.b64 at, [in+8]; ld.u32 y, [at]; ld.param.b32 x, [in]; mov.u64 at, twice;
      { .param .b32 a; .param .b32 r; st.param.b32 [a], x;
        shape: .callprototype (.param .b32 _) _ (.param .b32 _); call (r), at, (a), shape; ld.param.b32 x, [r]; }
      st.param.b32 [out], x; st.param.b32 [out+4], y; ret;
    })";
  expect_each_thread(R"(
    .local .align 4 .b8 depot[4];
    add.u32 %r0, %t, 1000; st.local.u32 [depot], %r0; cvta.local.u64 %d1, depot;
    and.b32 %r1, %t, 1; setp.eq.u32 %p1, %r1, 0; @%p1 bra end;
    { .param .align 8 .b8 a[16]; .param .align 4 .b8 r[8]; st.param.b32 [a], %t; st.param.b64 [a+8], %d1;
      call.uni (r), both, (a); ld.param.b32 %r2, [r]; ld.param.b32 %r3, [r+4]; }
    add.u32 %r0, %r0, %r2; add.u32 %r0, %r0, %r3; end:)",
                     64, [](uint32_t t) { return t % 2 == 0 ? t + 1000 : 4 * t + 2000; }, functions);
}

TEST(MachineControl, LanesOfOneWarpTakeTurnsWithALock) {
  const Rig rig;
  EXPECT_EQ(outcome(rig.run(R"(
  retry: atom.acquire.gpu.cas.b32 %r1, [%m], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra retry;
    ld.u32 %r2, [%m+512]; add.u32 %r2, %r2, 1; st.u32 [%m+512], %r2; st.release.gpu.u32 [%m], 0;)",
                            3, 40)),
            "");
  EXPECT_EQ(rig.at(512), 120);
}

TEST(MachineControl, WarpWideInstructionsWaitForTheirMembers) {
  expect_each_thread("shfl.sync.down.b32 %r0, %t, 3, 0x181f, -1;", 32,
                     [](uint32_t t) { return t % 8 < 5 ? t + 3 : t; });
  expect_each_thread("shfl.sync.up.b32 %r0|%p1, %t, 2, 0, -1; @!%p1 mov.u32 %r0, 99;", 32,
                     [](uint32_t t) { return t < 2 ? 99 : t - 2; });
  expect_each_thread(R"(
    setp.lt.u32 %p1, %t, 16; @%p1 bra low; shfl.sync.bfly.b32 %r0, %t, 16, 31, -1; bra end;
  low: add.u32 %r1, %t, 100; shfl.sync.bfly.b32 %r0, %r1, 16, 31, -1; end:)",
                     32, [](uint32_t t) { return t < 16 ? t + 16 : t + 84; });
  expect_each_thread("setp.gt.u32 %p1, %t, 33; vote.sync.ballot.b32 %r0, !%p1, -1;", 40,
                     [](uint32_t t) { return t < 32 ? ~0U : 3; });
  expect_each_thread("sub.s32 %r1, %t, 5; redux.sync.min.s32 %r0, %r1, -1;", 32, [](uint32_t) { return -5; });
  expect_each_thread("shr.u32 %r1, %t, 2; match.any.sync.b32 %r0, %r1, -1;", 32,
                     [](uint32_t t) { return 15U << (t & ~3U); });
}

TEST(MachineControl, BarriersJoinWarpsFromDifferentPlaces) {
  expect_each_thread(R"(
    mov.u32 %r5, dynamic; mad.lo.u32 %r1, %t, 4, %r5; st.shared.u32 [%r1], %t;
    setp.lt.u32 %p1, %t, 40; @%p1 bra early; barrier.sync 0; bra read; early: barrier.sync 0;
  read: sub.u32 %r1, 95, %t; mad.lo.u32 %r1, %r1, 4, %r5; ld.shared.u32 %r0, [%r1];
    bar.red.popc.u32 %r2, 0, %p1; add.u32 %r0, %r0, %r2;)",
                     96, [](uint32_t t) { return 135 - t; }, ".extern .shared .align 16 .b8 dynamic[];");
  expect_each_thread(R"(
    .shared .u32 word; mov.u32 %r0, 0; setp.ge.u32 %p1, %t, 64; @%p1 bra end; setp.ge.u32 %p1, %t, 32; @%p1 bra take;
    st.shared.u32 [word], 5; bar.arrive 3, 64; bra end; take: bar.sync 3, 64; ld.shared.u32 %r0, [word]; end:)",
                     96, [](uint32_t t) { return t / 32 == 1 ? 5 : 0; });
}

TEST(MachineControl, TheSeedDecidesTheOrderOfBlocksAndWarps) {
  const auto order = [](uint64_t seed) {
    const Rig rig;
    std::atomic<int> places = 2;
    Launch launch = rig.launch(6, 128, seed);
    launch.free_places = &places;
    EXPECT_EQ(outcome(Rig::run(module_with("atom.add.u32 %r1, [%m], 1; mad.wide.u32 %d1, %r1, 4, %m;"
                                           "mad.lo.u32 %r2, %b, 128, %t; st.u32 [%d1+4], %r2;"),
                               launch)),
              "");
    EXPECT_EQ(places, 2);
    return std::vector(&rig.at(4), &rig.at(4 + 4 * 768));
  };
  const std::vector<uint32_t> first = order(1);
  EXPECT_EQ(std::set(first.begin(), first.end()).size(), 768);
  EXPECT_EQ(order(1), first);
  EXPECT_NE(order(2), first);
}

TEST(MachineControl, BlocksThatWaitForOnesWithoutAPlaceAreReported) {
  const ScopedVariable patience("GPUSIM_DEADLOCK_SECONDS", "0.05");
  const Rig rig;
  std::atomic<int> places = 2;
  Launch launch = rig.launch(3, 1);
  launch.free_places = &places;
  EXPECT_THAT(outcome(Rig::run(module_with("red.add.u32 [%m], 1; wait: ld.relaxed.gpu.u32 %r1, [%m];"
                                           "setp.lt.u32 %p1, %r1, 3; @%p1 bra wait;"),
                               launch)),
              AllOf(StartsWith("deadlock"), HasSubstr("1 of 3 blocks"), HasSubstr("spin at `ld.relaxed.gpu.u32")));
  EXPECT_EQ(places, 2);
}

TEST(MachineControl, AGridThatWaitsForTheHostSleepsAndIsNoDeadlock) {
  const ScopedVariable patience("GPUSIM_DEADLOCK_SECONDS", "0.02");
  const Rig rig;
  std::atomic<bool> stop = false;
  Launch launch = rig.launch(2, 128);
  launch.stop = &stop;
  std::thread host([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    stop = true;
  });
  const std::clock_t start = std::clock();
  EXPECT_EQ(outcome(Rig::run(module_with(R"(
  wait: mov.u64 %d1, %globaltimer; shr.u64 %d1, %d1, 20; setp.ne.u64 %p1, %d1, %d2; mov.u64 %d2, %d1;
    @%p1 st.relaxed.sys.u64 [%m+8], %d1; mov.u32 %r2, 0; inner: add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 9; @%p1 bra inner;
    ld.acquire.sys.u32 %r1, [%m]; setp.eq.u32 %p1, %r1, 0; @%p1 bra wait;)"),
                             launch)),
            "");
  EXPECT_LT(std::clock() - start, CLOCKS_PER_SEC / 25);
  EXPECT_NE(rig.at<uint64_t>(8), 0);
  host.join();
}

}  // namespace
}  // namespace gpusim::test
