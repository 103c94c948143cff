// The network's parts that need no network.
#include <algorithm>
#include <set>

#include "base/error.h"
#include "control/net/handshake.h"
#include "control/net/launched.h"
#include "control/net/rank_tree.h"
#include "network/cluster.h"
#include "runtime/net/rail_choice.h"
#include "support/random.h"
#include "support/scale.h"
#include "transport/net/trial.h"

namespace sennit::test {
namespace {

std::vector<net::Frame> parse_in_pieces(std::string_view stream, size_t longest, Random& random) {
  net::FrameReader reader(longest);
  std::vector<net::Frame> frames;
  while (!stream.empty() && !reader.is_invalid()) {
    const std::span<char> space = reader.space();
    if (space.empty()) throw std::logic_error("a valid stream has room");
    const size_t bytes = stream.copy(space.data(), 1 + random.below(space.size()));
    stream.remove_prefix(bytes);
    if (auto frame = reader.advance(bytes)) frames.push_back(std::move(*frame));
  }
  return frames;
}

// The reference reads the whole stream at once, from the layout alone.
std::vector<std::string> bodies_in(const std::string& stream, size_t longest) {
  std::vector<std::string> bodies;
  for (size_t at = 0; at + 12 <= stream.size() && stream.compare(at, 4, "snnt") == 0;) {
    size_t length = 0;
    for (int i = 3; i >= 0; --i) length = length * 256 + static_cast<unsigned char>(stream[at + 8 + i]);
    if (length > longest || at + 12 + length > stream.size()) break;
    bodies.push_back(stream.substr(at + 12, length));
    at += 12 + length;
  }
  return bodies;
}

TEST(Frames, FuzzedStreamsParseAsTheReferenceDoesHoweverTheyAreCut) {
  Random random(test_seed());
  for (size_t round = 0; round < scaled(20'000, 4000, 0); ++round) {
    std::string stream;
    for (size_t frames = random.below(4); frames-- > 0;) {
      stream += net::Frame{static_cast<net::FrameType>(random.below(4)), std::string(random.below(130), 's')}.encoded();
    }
    for (size_t edits = random.below(4); edits-- > 0 && !stream.empty();) {
      stream.replace(random.below(stream.size()), random.below(3), random.below(3),
                     static_cast<char>(random.below(256)));
    }
    std::vector<std::string> bodies;
    for (const net::Frame& frame : parse_in_pieces(stream, 120, random)) {
      bodies.push_back(frame.body);
      const bool is_a_claim = frame.type == net::FrameType::kClaim && frame.body.size() >= 88;
      ASSERT_EQ(net::Proved<net::Claim>::parse(frame, net::FrameType::kClaim).has_value(), is_a_claim);
    }
    ASSERT_EQ(bodies, bodies_in(stream, 120)) << "round " << round;
  }
}

TEST(Handshake, AProofCoversTheKeyTheChallengeTheClaimAndTheNote) {
  const net::Digest key = net::Credentials::derive("job", "secret").key;
  const net::Proved<net::Claim> claim{{.from = 1}, {}, "note"};
  const net::Challenge challenge{{}, {1, 2}, {3, 4}};
  const std::set<net::Digest> proofs = {
      proof_of(claim, challenge, key), proof_of(claim, challenge, net::Credentials::derive("job", "other").key),
      proof_of(claim, {{}, {1, 2}, {3, 5}}, key), proof_of({{.from = 2}, {}, "note"}, challenge, key),
      proof_of({{.from = 1}, {}, "nota"}, challenge, key)};
  EXPECT_EQ(proofs.size(), 5);
  // Python's hmac.new(b"k", struct.pack("<Q", 1) + b"a", "sha256").
  EXPECT_EQ(fmt::format("{:02x}{:02x}", net::digest_of("k", {"a"})[0], net::digest_of("k", {"a"})[31]), "9602");
}

TEST(RankTree, JoinsAllRanksAtLogarithmicDepth) {
  for (const int size : {1, 2, 3, 4, 7, 100, 1023}) {
    for (int rank = 1; rank < size; ++rank) {
      int depth = 0;
      for (int at = rank; at != 0; at = net::RankTree(at, size).parent, ++depth) {
        ASSERT_EQ(std::ranges::count(net::RankTree(net::RankTree(at, size).parent, size).children, at), 1);
      }
      ASSERT_LE(1 << depth, size);
    }
  }
}

TEST(NodeLists, GiveTheirFirstHost) {
  EXPECT_EQ(net::first_host_of("gpu[007-012,020],cpu3"), "gpu007");
  EXPECT_EQ(net::first_host_of("a,b[1-2]"), "a");
  EXPECT_EQ(net::first_host_of("r[1,3]n[04-05]-ib"), "r1n04-ib");
}

TEST(Rails, PairDevicesOfOneNetworkAndLeaveOutSlowerOnes) {
  const auto pairs = [](std::vector<net::Offer> own, std::vector<net::Offer> theirs) {
    std::vector<std::pair<int, int>> devices;
    for (const auto& [a, b] : net::pair_devices(std::move(own), std::move(theirs), 0).together)
      devices.emplace_back(a.device, b.device);
    return devices;
  };
  const auto offer = [](int device, uint64_t network, uint64_t mbps = 400) {
    return net::Offer{"", device, 0, network, mbps, ""};
  };
  using Pairs = std::vector<std::pair<int, int>>;
  EXPECT_EQ(pairs({offer(0, 7), offer(1, 8), offer(2, 9, 25)}, {offer(0, 8), offer(1, 7), offer(2, 9, 25)}),
            (Pairs{{0, 1}, {1, 0}}));
  EXPECT_EQ(pairs({offer(0, 1), offer(1, 2)}, {offer(0, 3), offer(1, 4)}), (Pairs{{0, 0}, {1, 1}}));
  EXPECT_EQ(pairs({offer(0, 1), offer(1, 1)}, {offer(0, 1)}), (Pairs{{0, 0}}));
}

// The stand-ins hide what they write to "GPU" memory until it is flushed.
TEST(GpuDirect, TheDataTestPassesOnlyWithAFlushAndFindsLostWrites) {
  REQUIRE_NAMESPACES();
  const auto outcome = [](const char* transport, const char* quirk, int dma_buf, const char* expected) {
    Cluster(1, 0).launch({0}, [&](Rank&) {
      set_variables({{"HOSTILE_VERBS", quirk}, {"NCCL_NET_PLUGIN", STAND_INS "/libnccl-net-v12.so"}});
      std::vector<std::byte> gpu(4096);
      std::string text = "passed";
      try {
        net::try_gpu_memory(net::find_transport(transport), 0,
                            {sizeof(sennit_transport_memory), gpu.data(), gpu.size(), SENNIT_TRANSPORT_CUDA_MEMORY,
                             dma_buf, reinterpret_cast<uint64_t>(gpu.data()) % 4096},
                            [](void* to, const void* from, size_t bytes) { std::memcpy(to, from, bytes); });
      } catch (const Error& error) {
        text = error.what();
      }
      EXPECT_TRUE(mentions(text, expected)) << transport << ": " << text;
    });
  };
  const char* verbs = STAND_INS "/libsennit_transport_hostile.so";
  outcome(verbs, "", -1, "passed");
  outcome(verbs, "no_peermem", 0, "passed");
  outcome(verbs, "no_peermem", -1, "nvidia-peermem");
  outcome(verbs, "lossy", -1, "was lost");
  outcome("nccl_net", "", -1, "passed");
}

}  // namespace
}  // namespace sennit::test
