// What the host's selection promises, on more ranks than a test can run.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>

#include "collectives/cost.h"
#include "collectives/host_model.h"
#include "collectives/selection.h"

namespace sennit::host_selection_tests {

using enum Algorithm;
using enum Collective;

Selection::Inputs inputs_for(int ranks, int ranks_per_cpu = 1) {
  return {ranks, ranks_per_cpu, true, size_t{ranks <= 32 ? 64U : 8U} << 10, size_t{32} << 20};
}

CallShape shape_of(Collective collective, uint64_t bytes, Type type = Type::kFloat32) {
  return {.collective = collective, .type = type, .bytes = bytes};
}

bool links_to_all(Algorithm algorithm) { return algorithm == kOneShot || algorithm == kTwoShot; }

void for_many_systems(const std::function<void(const Selection::Inputs&)>& check) {
  for (const int ranks : {1, 2, 3, 4, 8, 9, 16, 17, 64, 256, 1024}) {
    for (const int ranks_per_cpu : {1, std::max(2, ranks / 2)}) {
      SCOPED_TRACE(testing::Message() << ranks << " ranks, " << ranks_per_cpu << " to a CPU");
      check(inputs_for(ranks, ranks_per_cpu));
    }
  }
}

TEST(HostSelection, EveryPickCanRunAndManyRanksAvoidLinksToAll) {
  for_many_systems([](const Selection::Inputs& inputs) {
    const Selection selection(inputs);
    for (int index = 0; index < kCollectiveCount; ++index) {
      const auto collective = static_cast<Collective>(index);
      for (uint64_t bytes = 1; bytes < uint64_t{1} << 40; bytes *= 3) {
        const Selection::Method& method = selection.method(shape_of(collective, bytes));
        ASSERT_TRUE(implements(method.algorithm, collective));
        const int span = cost_of(method.algorithm, collective, inputs.ranks, 1).widest_span;
        EXPECT_LE(method.chunk_bytes(span) * span, inputs.slot_bytes);
        EXPECT_FALSE(inputs.ranks > 16 && implements(kRing, collective) && links_to_all(method.algorithm));
      }
    }
    EXPECT_EQ(selection.method(shape_of(kSend, 300)).limits.packet_up_to,
              selection.method(shape_of(kRecv, 300)).limits.packet_up_to);
  });
}

TEST(HostSelection, SmallCallsTakeTheFastPathAmongFewRanksAndLogarithmicStepsAmongMany) {
  for_many_systems([](const Selection::Inputs& inputs) {
    const Selection selection(inputs);
    for (const Collective collective : {kAllReduce, kAllGather, kReduceScatter, kBroadcast, kReduce, kBarrier}) {
      const Selection::Method& method = selection.method(shape_of(collective, collective == kBarrier ? 0 : 8));
      EXPECT_TRUE(inputs.ranks > 8 || (method.simple_below > 8 && method.limits.packet_up_to >= 8));
      EXPECT_TRUE(inputs.ranks <= 16 || method.algorithm == kTree || method.algorithm == kHalvingDoubling);
    }
    // One shot would send n/2 times as much as the others.
    EXPECT_TRUE(inputs.ranks == 1 || selection.method(shape_of(kAllReduce, 16 << 20)).algorithm != kOneShot);
  });
}

TEST(HostSelection, FrozenRangesCostLittleMoreThanTheCheapestChoice) {
  for_many_systems([](const Selection::Inputs& inputs) {
    const Selection selection(inputs);
    const HostModel model{inputs.ranks, inputs.ranks_per_cpu, inputs.slot_bytes, inputs.cache_bytes};
    for (const Collective collective : {kAllReduce, kAllGather, kReduceScatter, kBroadcast, kReduce}) {
      for (uint64_t bytes = 1 << 12; bytes < 1 << 28; bytes += bytes / 2) {
        const auto price = [&](Algorithm algorithm, size_t chunk) {
          return model.seconds(collective, static_cast<double>(bytes),
                               {algorithm, Protocol::kStaged, static_cast<uint32_t>(chunk)});
        };
        const Selection::Method& method = selection.method(shape_of(collective, bytes));
        for (const Algorithm other : {kOneShot, kTwoShot, kRing, kTree, kHalvingDoubling}) {
          if (!implements(other, collective) || (inputs.ranks > 16 && links_to_all(other))) continue;
          EXPECT_LE(price(method.algorithm, method.longest_message), 1.15 * price(other, inputs.slot_bytes))
              << name_of(collective) << " of " << bytes << " as " << name_of(other);
        }
      }
    }
  });
}

TEST(HostSelection, AForcedProtocolNeverChangesTheAlgorithm) {
  for_many_systems([](Selection::Inputs inputs) {
    const Selection unforced(inputs);
    for (const Protocol protocol : {Protocol::kPacket, Protocol::kStaged, Protocol::kDirect}) {
      inputs.protocol = protocol;
      const Selection forced(inputs);
      for (const Collective collective : {kAllReduce, kReduceScatter, kReduce}) {
        for (uint64_t bytes = 4; bytes < 1 << 30; bytes += bytes / 4) {
          const CallShape shape = shape_of(collective, bytes);
          ASSERT_EQ(forced.method(shape).algorithm, unforced.method(shape).algorithm) << bytes;
        }
      }
    }
  });
}

TEST(HostSelection, TheFastPathFollowsTheRowsForEachType) {
  Selection::Inputs inputs = inputs_for(2);
  inputs.tuning.rows = {{kAllReduce, 9, 16, {kRing}}, {kAllReduce, 17, 32, {kOneShot, Protocol::kStaged}}};
  const Selection selection(inputs);
  EXPECT_GE(selection.packet_limit_if_simple(shape_of(kAllReduce, 8)), 8U);
  EXPECT_EQ(selection.packet_limit_if_simple(shape_of(kAllReduce, 9)), std::nullopt);
  EXPECT_GE(selection.packet_limit_if_simple(shape_of(kAllReduce, 10, Type::kFloat16)), 10U);
  EXPECT_EQ(selection.packet_limit_if_simple(shape_of(kAllReduce, 32)), 0U);
  EXPECT_EQ(selection.packet_limit_if_simple(shape_of(kAllReduce, 1 << 20)), std::nullopt);
}

TEST(HostSelection, NarrowFloatsRoundOnceUnlessAllowedOtherwise) {
  Selection::Inputs inputs = inputs_for(64);
  inputs.tuning.rows = {{kReduce, 0, UINT64_MAX, {kRing}}};
  const Selection once(inputs);
  inputs.round_once = false;
  const Selection freely(inputs);
  for (const Collective collective : {kAllReduce, kReduceScatter, kReduce}) {
    for (const uint64_t bytes : {2, 1 << 12, 1 << 26}) {
      for (const Type type : {Type::kFloat16, Type::kBfloat16, Type::kFloat8E4M3}) {
        EXPECT_TRUE(links_to_all(once.method(shape_of(collective, bytes, type)).algorithm));
        EXPECT_EQ(freely.method(shape_of(collective, bytes, type)).algorithm,
                  once.method(shape_of(collective, bytes)).algorithm);
      }
    }
  }
}

TEST(HostSelection, ReproducibleModeChangesOnlyWhatDependsOnTheOrder) {
  for (const std::optional<NetworkModel>& network :
       {std::optional<NetworkModel>(), std::optional(NetworkModel{64, 8, 8, 8}),
        std::optional(NetworkModel{64, 8, 8, 64})}) {
    for (const std::optional<Algorithm> forced : {std::optional<Algorithm>(), std::optional(kRing)}) {
      Selection::Inputs inputs = inputs_for(64);
      inputs.network = network;
      inputs.algorithm = forced;
      inputs.round_once = false;
      inputs.tuning.rows = {{kReduce, 100, 1 << 20, {kTree}}};
      const Selection usual(inputs);
      inputs.reproducible = true;
      const Selection ordered(inputs);
      for (const Collective collective : {kAllReduce, kReduceScatter, kReduce}) {
        for (uint64_t bytes = 4; bytes < uint64_t{1} << 32; bytes *= 4) {
          for (const Type type : {Type::kFloat32, Type::kBfloat16}) {
            const Algorithm algorithm = ordered.method(shape_of(collective, bytes, type)).algorithm;
            EXPECT_TRUE(implements(algorithm, collective));
            EXPECT_TRUE(network ? is_pairwise(algorithm) : links_to_all(algorithm));
          }
          const CallShape exact = shape_of(collective, bytes, Type::kInt32);
          EXPECT_EQ(ordered.method(exact).algorithm, usual.method(exact).algorithm);
        }
      }
    }
  }
}

TEST(HostSelection, ARowHoldsForExactlyItsSizesAndNeverForUnevenCalls) {
  std::mt19937 random(1);
  const Selection plain(inputs_for(4));
  for (int table = 0; table < 30; ++table) {
    Selection::Inputs inputs = inputs_for(4);
    std::vector<uint64_t> edges{0, UINT64_MAX};
    for (uint64_t from = random() % 2; from < 1 << 20; from = edges.back() + 1 + random() % 2 * (random() % 9000)) {
      const uint64_t to = from > 1 << 19 && random() % 2 == 0 ? UINT64_MAX : from + random() % (from + 2);
      inputs.tuning.rows.push_back(
          {kAllReduce, from, to, {kRing, Protocol::kStaged, 128 * (1 + static_cast<uint32_t>(random() % 99))}});
      edges.insert(edges.end(), {from - 1, from, to + 1, to});
      if (to == UINT64_MAX) break;
    }
    std::shuffle(inputs.tuning.rows.begin(), inputs.tuning.rows.end(), random);
    const Selection tuned(inputs);
    for (const uint64_t bytes : edges) {
      CallShape shape = shape_of(kAllReduce, bytes);
      const Choice* row = inputs.tuning.find(shape);
      EXPECT_EQ(tuned.method(shape).algorithm, row ? kRing : plain.method(shape).algorithm) << bytes;
      EXPECT_EQ(tuned.method(shape).longest_message, row ? row->chunk_bytes : plain.method(shape).longest_message);
      shape.uneven = true;
      EXPECT_EQ(tuned.method(shape).longest_message, inputs.slot_bytes);
    }
  }
}

TEST(HostSelection, SettingsOverrideARowAndARowCannotExceedWhatTheRanksHave) {
  Selection::Inputs inputs = inputs_for(4);
  inputs.can_read_processes = false;
  inputs.tuning.rows = {{kAllReduce, 0, 100, {kRing, Protocol::kDirect, 1 << 30}}};
  const auto method = [&] { return Selection::Method(Selection(inputs).method(shape_of(kAllReduce, 8))); };
  EXPECT_EQ(method().algorithm, kRing);
  EXPECT_EQ(method().longest_message, inputs.slot_bytes);
  EXPECT_EQ(method().limits.lend_copied_from, SIZE_MAX);
  inputs.protocol = Protocol::kPacket;
  EXPECT_EQ(method().limits.packet_up_to, kMaxPacketBytes);
  EXPECT_EQ(method().algorithm, kRing);
  inputs.protocol = std::nullopt;
  inputs.algorithm = kTree;
  EXPECT_EQ(method().algorithm, kTree);
}

}  // namespace sennit::host_selection_tests
