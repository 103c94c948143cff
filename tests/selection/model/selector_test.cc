// What the GPU's selector picks, and that nothing makes it pick what the links cannot carry.
#include <gtest/gtest.h>

#include <cfenv>
#include <random>

#include "collectives/cost.h"
#include "collectives/gpu_selector.h"
#include "protocol/gpu/program.h"

namespace sennit::gpu::selector_tests {
namespace {

using enum Algorithm;
using enum Collective;
using topo::Medium;

constexpr uint64_t kMiB = 1 << 20;

topo::Capacity links(int ranks, Medium ring_medium, double ring_gbps, Medium pair_medium, double pair_gbps) {
  topo::Capacity capacity;
  capacity.ranks = capacity.most_ranks_in_a_machine = ranks;
  capacity.ring_medium = ring_medium;
  capacity.pair_medium = pair_medium;
  capacity.ring_count = ranks > 2 ? 2 : 1;
  capacity.rings = {ring_gbps, "the rings' link"};
  capacity.all_to_all = capacity.fan_out = capacity.shifts = {pair_gbps, "the pairs' link"};
  capacity.trees = {pair_gbps / 2, "the trees' link"};
  return capacity;
}
topo::Capacity nvswitch(int ranks) { return links(ranks, Medium::kNvlink, 360, Medium::kNvlink, 360); }
// As a DGX-1: its rings keep to NVLink, and some pairs have none.
topo::Capacity mesh() { return links(8, Medium::kNvlink, 120, Medium::kPcie, 4); }
topo::Capacity pcie(int ranks) { return links(ranks, Medium::kPcie, 12, Medium::kPcie, 12); }
topo::Capacity one_gpu(int ranks) { return links(ranks, Medium::kSameGpu, 0, Medium::kSameGpu, 0); }

Agreed agreed_on(const topo::Capacity& capacity, uint32_t memory_mib = 60) {
  const Layout layout = layout_for(capacity.ranks, budget_for_regions(memory_mib));
  return {capacity.ranks,
          layout,
          std::min(layout.collective_channels, kUsualBlocks),
          capacity.pair_medium == Medium::kSameGpu,
          {},
          {}};
}

CallShape call(Collective collective, uint64_t bytes, Type type = Type::kFloat32) {
  return {.collective = collective, .type = reduces(collective) ? type : Type::kUint8, .bytes = bytes};
}

Choice pick(const topo::Capacity& capacity, const CallShape& shape, const Tuning& tuning = {}, bool round_once = true) {
  return Selector(agreed_on(capacity), capacity, tuning, round_once).choose(shape);
}

TEST(GpuSelector, PicksWhatSuitsTheLinks) {
  const struct {
    const char* why;
    topo::Capacity capacity;
    CallShape shape;
    Algorithm algorithm;
    Protocol protocol;
  } cases[] = {
      {"one wait", nvswitch(8), call(kAllReduce, 1024), kOneShot, Protocol::kPacket},
      {"a quarter of the bytes", nvswitch(8), call(kAllReduce, 512 << 10), kTwoShot, Protocol::kPacket},
      {"a ring's bytes in two waits", nvswitch(8), call(kAllReduce, 256 * kMiB), kTwoShot, Protocol::kDirect},
      {"likewise", nvswitch(8), call(kAllGather, 32 * kMiB), kOneShot, Protocol::kDirect},
      {"only rings avoid PCIe", mesh(), call(kAllReduce, 64 * kMiB), kRing, Protocol::kDirect},
      {"but they wait 14 times", mesh(), call(kAllReduce, 8), kOneShot, Protocol::kPacket},
      {"and round at each hop", mesh(), call(kAllReduce, 64 * kMiB, Type::kBfloat16), kTwoShot, Protocol::kStaged},
      {"no loans over PCIe", pcie(4), call(kAllToAll, 64 * kMiB), kOneShot, Protocol::kStaged},
      {"all read the root's buffer", one_gpu(8), call(kBroadcast, 64 * kMiB), kOneShot, Protocol::kDirect},
      {"all is lent", one_gpu(2), call(kAllReduce, 64 * kMiB), kTwoShot, Protocol::kDirect},
  };
  for (const auto& one : cases) {
    const Choice choice = pick(one.capacity, one.shape);
    EXPECT_STREQ(name_of(choice.algorithm), name_of(one.algorithm)) << one.why;
    EXPECT_EQ(choice.protocol, one.protocol) << one.why;
  }
  EXPECT_NE(pick(nvswitch(8), call(kBroadcast, 64 * kMiB)).algorithm, kOneShot) << "the root would send 7 times";
  EXPECT_EQ(pick(mesh(), call(kAllReduce, 64 * kMiB, Type::kBfloat16), {}, false).algorithm, kRing);
  EXPECT_LT(pick(pcie(4), call(kAllReduce, 64 * kMiB)).channels,
            pick(nvswitch(4), call(kAllReduce, 64 * kMiB)).channels);
}

// They send no more than a ring, and give the host's bits.
TEST(GpuSelector, KeepsToTheFlatAlgorithmsAmongEightOnASwitch) {
  for (int ranks = 1; ranks <= 8; ++ranks) {
    for (const Collective collective : {kAllReduce, kAllGather, kReduceScatter}) {
      for (uint64_t bytes = 4; bytes < 4096 * kMiB; bytes *= 3) {
        EXPECT_LE(pick(nvswitch(ranks), call(collective, bytes)).algorithm, kTwoShot) << ranks << " ranks, " << bytes;
      }
    }
  }
}

TEST(GpuSelector, ASettingBeatsTheTableAndTheTableTheModel) {
  const topo::Capacity capacity = nvswitch(8);
  const Choice row{kTree, Protocol::kPacket, 4096, 4};
  const Tuning tuning{{{kAllReduce, 1000 * 1000, 1001 * 1000, row}, {kAllGather, 0, UINT64_MAX, row}}};
  const CallShape inside = call(kAllReduce, 1001 * 1000);
  Selector selector(agreed_on(capacity), capacity, tuning, true);
  EXPECT_EQ(selector.choose(inside), row);
  for (const CallShape& shape :
       {call(kAllReduce, inside.bytes + 4), call(kAllReduce, inside.bytes, Type::kFloat16), call(kAllGather, 64)}) {
    EXPECT_EQ(selector.choose(shape), pick(capacity, shape)) << "outside the row, or impossible with it";
  }

  Agreed forced = agreed_on(capacity);
  forced.protocol = Protocol::kStaged;
  Choice choice = Selector(forced, capacity, tuning, true).choose(inside);
  EXPECT_EQ(std::pair(choice.algorithm, choice.protocol), std::pair(kTree, Protocol::kStaged));
  forced.algorithm = kRing;
  choice = Selector(forced, capacity, tuning, true).choose(call(kAllReduce, inside.bytes, Type::kFloat16));
  EXPECT_EQ(std::pair(choice.algorithm, choice.protocol), std::pair(kRing, Protocol::kStaged));
}

TEST(GpuSelector, ReproducibleModeBeatsBothForSumsOfFloats) {
  const topo::Capacity capacity = nvswitch(8);
  const Tuning tuning{{{kAllReduce, 0, UINT64_MAX, {kRing}}}};
  for (const std::optional<Algorithm> forced : {std::optional<Algorithm>(), std::optional(kRing)}) {
    Agreed agreed = agreed_on(capacity);
    agreed.algorithm = forced;
    Selector selector(agreed, capacity, tuning, false, true);
    for (const Type type : {Type::kFloat32, Type::kBfloat16, Type::kInt32}) {
      EXPECT_EQ(selector.choose(call(kAllReduce, 1 << 26, type)).algorithm, is_float(type) ? kTwoShot : kRing);
    }
  }
}

// What the kernels rely on. Two ranks of an uneven form know different lengths.
void expect_fits(const CallShape& shape, const Choice& choice, const Selector& selector) {
  const Agreed& agreed = selector.agreed();
  ASSERT_TRUE(implements(choice.algorithm, shape.collective));
  const Cost cost = cost_of(choice.algorithm, shape.collective, agreed.ranks, 0);
  const uint32_t width = cost.channels * (choice.algorithm == kRing ? selector.capacity().ring_count : 1);
  const auto span = static_cast<uint32_t>(cost.widest_span);
  const Striping striping = choose_striping(shape, choice, {shape.bytes / cost.blocks, width, span}, agreed);
  EXPECT_TRUE(striping.chunk_bytes > 0 && striping.chunk_bytes % kVectorBytes == 0) << striping.chunk_bytes;
  EXPECT_LE(striping.stripes * width, agreed.layout.collective_channels);
  EXPECT_TRUE(striping.used_stripes >= 1 && striping.used_stripes <= striping.stripes);
  EXPECT_LE(std::min<uint64_t>(striping.packet_up_to, striping.chunk_bytes) * span, agreed.layout.packet_bytes);
  if (striping.chunk_bytes * span > agreed.layout.slot_bytes) {
    const bool may_be_in_place = shape.collective == kAllReduce || shape.collective == kAllToAll;
    EXPECT_TRUE(agreed.all_local && striping.may_lend && shape.op != Op::kPremulSum && !shape.uneven);
    EXPECT_TRUE(agreed.ranks == 1 || choice.algorithm == kTwoShot ||
                (choice.algorithm == kOneShot && !may_be_in_place));
  }
  if (!shape.uneven) return;
  const Striping other = choose_striping(shape, choice, {0, width, span}, agreed);
  EXPECT_EQ(std::tuple(other.packet_up_to, other.chunk_bytes, other.stripes),
            std::tuple(striping.packet_up_to, striping.chunk_bytes, striping.stripes));
}

TEST(GpuSelector, RanksChooseAlikeAndWithinTheLinksWhateverTheTableSays) {
  std::mt19937_64 random(4);
  const auto below = [&](int count) { return static_cast<int>(random() % count); };
  const auto any_size = [&](int bits) { return random() >> (63 - below(bits)); };
  for (int job = 0; job < 150; ++job) {
    const int ranks = 1 + below(job % 2 == 0 ? 8 : kMostRanks);
    const topo::Capacity capacity = std::array{nvswitch(ranks), pcie(ranks), one_gpu(ranks), mesh()}[below(4)];
    Agreed agreed = agreed_on(capacity, below(2) == 0 ? 60 : 1 + below(8));
    agreed.channels = 1 + below(static_cast<int>(agreed.channels));
    if (below(4) == 0) agreed.algorithm = static_cast<Algorithm>(below(kAlgorithmCount));
    if (below(4) == 0) agreed.protocol = static_cast<Protocol>(below(3));
    Tuning tuning;
    for (int rows = below(2) * 12; rows > 0; --rows) {
      const Choice wild{static_cast<Algorithm>(below(kAlgorithmCount)), static_cast<Protocol>(below(3)),
                        static_cast<uint32_t>(any_size(32)), static_cast<uint32_t>(any_size(9))};
      tuning.rows.push_back({static_cast<Collective>(below(9)), any_size(10), any_size(60), wild});
    }
    Selector veteran(agreed, capacity, tuning, true);
    for (int turn = 0; turn < 60; ++turn) {
      CallShape shape = call(static_cast<Collective>(below(9)), any_size(40), static_cast<Type>(below(kTypeCount)));
      shape.uneven = below(5) == 0 && (shape.collective == kAllGather || shape.collective == kReduceScatter ||
                                       shape.collective == kAllToAll);
      if (reduces(shape.collective) && below(4) == 0) shape.op = Op::kPremulSum;
      SCOPED_TRACE(testing::Message() << "job " << job << ", turn " << turn);
      const Choice choice = veteran.choose(shape);
      expect_fits(shape, choice, veteran);
      EXPECT_TRUE(agreed.algorithm || !is_narrow_float(shape.type) || choice.algorithm <= kTwoShot);
      EXPECT_EQ(agreed.protocol.value_or(choice.protocol), choice.protocol);
      Agreed any_protocol = agreed;
      any_protocol.protocol.reset();
      EXPECT_EQ(Selector(any_protocol, capacity, tuning, true).choose(shape).algorithm, choice.algorithm);

      // Another rank has no history, another rounding mode, and its own idea of an uneven size.
      if (shape.uneven) shape.bytes = random();
      std::fesetround(std::array{FE_UPWARD, FE_DOWNWARD}[below(2)]);
      const Choice others = Selector(agreed, capacity, tuning, true).choose(shape);
      std::fesetround(FE_TONEAREST);
      ASSERT_EQ(others, choice);
    }
  }
}

// A ring among n sends 2(n-1)/n of the buffer and waits 2(n-1) times.
TEST(GpuModel, TendsToTheLinksRateWhenLargeAndToTheHopsWhenSmall) {
  const topo::Capacity capacity = pcie(8);
  const Agreed agreed = agreed_on(capacity);
  const Prediction large = predict(call(kAllReduce, 8e9), {kRing, Protocol::kStaged}, agreed, capacity).value();
  EXPECT_NEAR(large.time.us * kFittedPrices.pcie.efficiency, 14e9 / 12e3, 14e9 / 12e3 / 50);
  EXPECT_EQ(large.time.limit, Limit::kLink);
  EXPECT_EQ(large.bottleneck->bottleneck, "the rings' link");
  const Prediction small = predict(call(kAllReduce, 8), {kRing, Protocol::kPacket}, agreed, capacity).value();
  EXPECT_NEAR(small.time.us, kFittedPrices.launch_us + 14 * kFittedPrices.pcie.hop_us, small.time.us / 10);
  EXPECT_EQ(small.time.limit, Limit::kLatency);
}

}  // namespace
}  // namespace sennit::gpu::selector_tests
