// Both ends of a link on one thread, against a queue of what was sent.
#include "protocol/link.h"

#include <gtest/gtest.h>

#include <deque>
#include <memory>
#include <random>
#include <vector>

#include "protocol/fake_peer.h"

namespace sennit {
namespace {

constexpr size_t kSlotBytes = 64;

struct Message {
  uint64_t signature;
  bool staged;
  std::vector<std::byte> data;

  uint32_t cells() const { return staged ? 1 : Link::cells_for(data.size()); }
};

class Links : public testing::Test {
 protected:
  // False if the link is full.
  bool send(int from, bool staged, size_t bytes) {
    Message message{random_(), staged, std::vector<std::byte>(bytes)};
    Link& link = ends_[from];
    if (!link.has_cells(message.cells()) || (staged && !link.has_slot())) {
      EXPECT_GE(in_flight_[from].size(), kLinkDepth);
      return false;
    }
    for (size_t i = 0; i < bytes; ++i) message.data[i] = static_cast<std::byte>((message.signature >> i % 57) + i);
    if (staged) {
      const uint8_t slot = link.take_slot();
      std::copy(message.data.begin(), message.data.end(), link.slot(slot));
      link.send_slot(message.signature, slot);
    } else {
      link.send_packet(message.signature, message.data.data(), bytes);
    }
    in_flight_[from].push_back(std::move(message));
    return true;
  }

  void receive(int at) {
    Link& link = ends_[at];
    std::deque<Message>& expected = in_flight_[1 - at];
    ASSERT_EQ(link.has_arrived(expected.empty() ? 1 : expected.front().cells()), !expected.empty());
    if (expected.empty()) return;
    const Message& message = expected.front();
    ASSERT_EQ(link.signature_excess(message.signature), 0);
    ASSERT_EQ(link.signature_excess(message.signature + 3), -3);
    ASSERT_EQ(link.kind(), message.staged ? MessageKind::kStaged : MessageKind::kPacket);
    const std::byte* data = message.staged ? link.open_slot() : link.packet(message.data.size());
    ASSERT_TRUE(std::equal(message.data.begin(), message.data.end(), data));
    link.consume(message.cells(), message.staged);
    expected.pop_front();
  }

  std::mt19937_64 random_{1};
  FakePeer peers_[2];
  std::unique_ptr<LinkMemory> memory_ = std::make_unique<LinkMemory>();
  std::byte slots_[kSlotCount * kSlotBytes]{};
  Link ends_[2] = {{peers_[0], *memory_, slots_, kSlotBytes, false}, {peers_[1], *memory_, slots_, kSlotBytes, true}};
  std::deque<Message> in_flight_[2];
};

TEST_F(Links, DeliverRandomTrafficInOrderPastTheWrapOfTheirCounters) {
  int staged_from_first = 0;
  while (staged_from_first < 70'000 && !HasFailure()) {
    const int end = static_cast<int>(random_() % 2);
    const uint64_t action = random_() % 16;
    if (action < 7) receive(end);
    if (action == 7) send(end, false, random_() % (kMaxPacketBytes + 1));
    if (action > 7 && send(end, true, 8) && end == 0) ++staged_from_first;
  }
}

TEST_F(Links, IgnoreTheReceiptInAMessageThatWaitedWhileTheCountersWrapped) {
  ASSERT_TRUE(send(1, true, 8));
  for (int i = 0; i < 65'536 - 2; ++i) {
    ASSERT_TRUE(send(0, true, 8));
    receive(1);
  }
  while (send(0, true, 8)) {
  }
  receive(0);
  EXPECT_FALSE(send(0, true, 8));
  while (!in_flight_[0].empty() && !HasFailure()) receive(1);
}

TEST_F(Links, AnswerInTheSlotJustRead) {
  ASSERT_TRUE(send(0, true, 8));
  Link& link = ends_[1];
  const std::byte* read = link.open_slot();
  EXPECT_TRUE(link.next_slot_is_warm());
  EXPECT_EQ(link.slot(link.take_slot()), read);
  EXPECT_FALSE(link.next_slot_is_warm());
}

TEST_F(Links, WakeOnlyASleepingPeer) {
  send(0, false, 1);
  EXPECT_EQ(peers_[0].wakes, 0);
  peers_[0].sleeping = peers_[1].sleeping = 1;
  send(0, false, 1);
  EXPECT_EQ(peers_[0].wakes, 1);
  receive(1);
  EXPECT_EQ(peers_[1].wakes, 1);
}

}  // namespace
}  // namespace sennit
