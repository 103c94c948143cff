#include "runtime/invited.h"

#include "control/net/tree_meeting.h"
#include "runtime/formation.h"

namespace sennit {

Communicator* meet_and_form(const Invitation& invitation, const Options& options) {
  const std::optional<net::Rendezvous>& rendezvous = invitation.rendezvous;
  const auto form_at = [&](auto& meeting) {
    Communicator* comm = form_communicator(
        invitation.rank, invitation.size, [&] { return options; },
        [&](const void* send, void* receive, size_t bytes) { meeting.all_gather(send, receive, bytes); },
        rendezvous ? net::bytes_of(rendezvous->credentials.key) : net::with_users_secret(""));
    if (rendezvous) net::dismiss_root(rendezvous->credentials);
    return comm;
  };
  const std::unique_ptr<net::Root> root = rendezvous ? rendezvous->open_root(invitation.rank) : nullptr;
  std::optional<Meeting> meeting;
  try {
    if (!rendezvous || !rendezvous->is_needed) meeting.emplace(invitation, options.timeout_seconds);
  } catch (const Error& error) {
    if (error.status() != SENNIT_IN_PROGRESS) throw;
  }
  if (!meeting) {
    net::TreeMeeting across(rendezvous.value(), root.get(), invitation.rank, invitation.size, options.timeout_seconds);
    return form_at(across);
  }
  Communicator* comm = form_at(*meeting);
  comm->claim = meeting->claim();
  return comm;
}

}  // namespace sennit
