// Passing a descriptor to other processes when all that reaches them is plain bytes.
#pragma once

#include <mutex>
#include <thread>

#include "base/descriptor.h"
#include "base/process.h"

namespace sennit {

class Board;

// Socket names are public, so the secret is what entitles a process to the descriptor.
struct Ticket {
  static Ticket random() { return {Token::random(), Token::random()}; }

  Token name;
  Token secret;
};

// While it lives, a thread hands `payload` to each of this user's processes that shows the ticket.
class Offer {
 public:
  explicit Offer(const Descriptor& payload);
  ~Offer();

  const Ticket& ticket() const { return ticket_; }

 private:
  void serve(const Descriptor& payload);

  Ticket ticket_ = Ticket::random();
  std::mutex listener_mutex_;
  Descriptor listener_;
  std::atomic<bool> withdrawn_{false};
  std::thread server_;
};

// Throws if rank `owner` no longer offers it, or does not answer by the deadline, or `board` shows a failure. That may
// be null.
Descriptor redeem(const Ticket& ticket, int owner, double deadline, const Board* board);

}  // namespace sennit
