#include "runtime/shrink/shrink.h"

#include <algorithm>

#include "base/log.h"
#include "control/vigilance.h"
#include "runtime/formation.h"
#include "runtime/shrink/muster.h"

namespace sennit {
namespace {

Communicator* form_from(Muster& muster, const Communicator& parent, const Options& options) {
  const std::vector<int>& members = muster.members();
  const auto rank = static_cast<int>(std::ranges::find(members, parent.rank) - members.begin());
  Communicator* comm = nullptr;
  {
    const Vigilance vigilance([&] { muster.check(); });
    comm = form_communicator(
        rank, static_cast<int>(members.size()), [&] { return options; },
        [&](const void* send, void* receive, size_t bytes) { muster.all_gather(send, receive, bytes); },
        secret_of(parent));
  }
  try {
    comm->parent_ranks = members;
    muster.confirm(*comm);
  } catch (...) {
    comm->close();
    throw;
  }
  return comm;
}

// Those that the loss of a rank can cause.
bool may_pass(const Error& error) {
  return error.status() == SENNIT_ERROR_REMOTE || error.status() == SENNIT_ERROR_TIMEOUT ||
         error.status() == SENNIT_ERROR_SYSTEM;
}

}  // namespace

Communicator* shrink_communicator(Communicator& parent, std::span<const int> excluded, const Options& options) {
  constexpr int kMostAttempts = 8;
  Attendance attendance(parent, excluded, options.timeout_seconds);
  for (int attempt = 1;; ++attempt) {
    Muster muster(attendance);
    try {
      muster.call_the_roll();
      Communicator* comm = form_from(muster, parent, options);
      attendance.close(muster.members());
      return comm;
    } catch (const LeftOut&) {
      throw;
    } catch (const Error& error) {
      muster.dismiss(error);
      attendance.check();
      if (!may_pass(error) || attempt == kMostAttempts) throw;
      log(LogLevel::kInfo, "rank {} starts shrinking again: {}", parent.rank, error.what());
    }
  }
}

}  // namespace sennit
