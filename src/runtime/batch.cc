#include "runtime/batch.h"

#include <algorithm>
#include <tuple>

namespace sennit {
namespace {

// A communicator's collectives form one chain, and so do its sends to one peer, or its receives from one.
auto chain_of(const Call& call) {
  const bool is_transfer = is_point_to_point(call.shape.collective);
  return std::tuple(call.comm, is_transfer ? call.shape.collective : Collective{}, is_transfer ? call.shape.root : 0);
}

bool is_own(const Call& call, Collective half) {
  return call.shape.collective == half && call.shape.root == call.comm->rank && call.shape.bytes != 0;
}

}  // namespace

void Batch::add(const Call& call) {
  if (!involves(*call.comm)) members_.push_back({call.comm->share()});
  const size_t first_extent = extents_.size();
  for (const Extent* table : {call.binding.input.table, call.binding.output.table}) {
    if (table != nullptr) extents_.insert(extents_.end(), table, table + call.comm->size);
  }
  entries_.push_back({call, first_extent});
}

void Batch::watch(const Batch& other) {
  for (const Member& member : other.members_) members_.push_back({member.comm});
}

bool Batch::involves(const Communicator& comm) const {
  return std::any_of(members_.begin(), members_.end(),
                     [&](const Member& member) { return member.comm.get() == &comm; });
}

Batch::Member& Batch::member_of(const Communicator& comm) {
  return *std::find_if(members_.begin(), members_.end(), [&](Member& member) { return member.comm.get() == &comm; });
}

void Batch::clear() {
  members_.clear();
  entries_.clear();
  extents_.clear();
  order_.clear();
  calls_.clear();
  chains_.clear();
}

void Batch::seal() {
  pair_own_sends();
  form_chains();
}

// The send becomes a copy, and the receive nothing.
void Batch::pair_own_sends() {
  for (Entry& entry : entries_) {
    Call& send = entry.call;
    if (!is_own(send, Collective::kSend)) continue;
    const auto match = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& other) {
      return other.call.comm == send.comm && is_own(other.call, Collective::kRecv);
    });
    if (match == entries_.end() || match->call.shape.bytes != send.shape.bytes) {
      fail(SENNIT_ERROR_INVALID_USAGE,
           "rank {} sends itself {} bytes, with no receive of that size to match. Put both halves in one group.",
           send.comm->rank, send.shape.bytes);
    }
    send.binding.output = match->call.binding.output;
    match->call.shape.bytes = 0;
    match->call.plan = nullptr;
    const auto [low, high] = std::minmax(send.binding.input.base, send.binding.output.base);
    if (low != high && low + send.shape.bytes > high) {
      fail(SENNIT_ERROR_INVALID_ARGUMENT,
           "rank {} sends itself a buffer that overlaps the receiving one. Separate them.", send.comm->rank);
    }
  }
  for (const Entry& entry : entries_) {
    if (is_own(entry.call, Collective::kRecv)) {
      fail(SENNIT_ERROR_INVALID_USAGE,
           "rank {} receives from itself, with no send to match. Put both halves in one group.", entry.call.comm->rank);
    }
  }
}

void Batch::form_chains() {
  for (const Entry& entry : entries_) order_.push_back(&entry);
  std::sort(order_.begin(), order_.end(), [](const Entry* a, const Entry* b) {
    return std::pair(chain_of(a->call), a) < std::pair(chain_of(b->call), b);
  });
  calls_.reserve(order_.size());
  for (const Entry* entry : order_) {
    Call& call = calls_.emplace_back(entry->call);
    size_t extent = entry->first_extent;
    for (Buffer* buffer : {&call.binding.input, &call.binding.output}) {
      if (buffer->table != nullptr) buffer->table = &extents_[std::exchange(extent, extent + call.comm->size)];
    }
    if (chains_.empty() || chain_of(*chains_.back().next) != chain_of(call)) {
      chains_.push_back({&call, &call});
      ++member_of(*call.comm).chains;
    }
    ++chains_.back().end;
  }
}

void Batch::enter() {
  size_t entered = 0;
  try {
    for (; entered < members_.size(); ++entered) {
      Communicator& comm = Communicator::enter_by(members_[entered].comm.get(), Turns::User::kGroup);
      if (comm.board.own().left && !comm.board.failed()) {
        comm.turns.exit();
        fail(SENNIT_ERROR_INVALID_USAGE, "a communicator in the group was destroyed. End the group first.");
      }
    }
  } catch (...) {
    while (entered > 0) members_[--entered].comm->turns.exit();
    throw;
  }
}

void Batch::exit() {
  for (const Member& member : members_) member.comm->turns.exit();
}

void Batch::take_tickets() {
  for (Member& member : members_) member.ticket = member.comm->turns.take_ticket();
}

std::optional<Error> Batch::run(bool blocking) {
  if (chains_.empty()) {
    for (const Member& member : members_) {
      if (member.comm->board.failed()) return member.comm->board.failure();
    }
    return std::nullopt;
  }
  for (const Member& member : members_) member.comm->turns.await(member.ticket, member.comm->board);
  for (const Member& member : members_) member.comm->turns.begin();
  return drive(chains_, blocking, [this](Communicator& comm) {
    if (--member_of(comm).chains == 0) comm.turns.finish();
  });
}

}  // namespace sennit
