#include "control/net/herald.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

namespace sennit::net {
namespace {

// A socket that fills up ends its line, and the rank would be taken for cut off.
TEST(Herald, SendsLittleToANeighbourThatDoesNotRead) {
  const Mapping memory = Mapping::private_memory(Board::bytes_for(2));
  Board board(memory.data(), 0, 2);
  int ends[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
  const Descriptor stopped(ends[1], "make a socket");
  Herald herald(board, 0, 2, 60, [](std::optional<int>) {});
  herald.adopt(1, {ends[0], "make a socket"});
  size_t received = 0;
  for (uint64_t sequence = 1; sequence <= 5'000; ++sequence) {
    herald.survey(sequence);
    char bytes[4096];  // its kernel takes them, and it gives no receipt
    for (ssize_t got = 0; (got = recv(stopped.get(), bytes, sizeof bytes, 0)) > 0;) received += got;
  }
  EXPECT_GT(received, 1U << 10);
  EXPECT_LT(received, 32U << 10);
}

}  // namespace
}  // namespace sennit::net
