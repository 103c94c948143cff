// The C API: making communicators.
#include <algorithm>
#include <cstring>

#include "base/settings.h"
#include "base/wait.h"
#include "control/launcher.h"
#include "control/vigilance.h"
#include "runtime/arguments.h"
#include "runtime/boundary.h"
#include "runtime/diagnosis.h"
#include "runtime/formation.h"
#include "runtime/forming.h"
#include "runtime/group.h"
#include "runtime/invited.h"
#include "runtime/shrink/shrink.h"
#include "runtime/split.h"

using namespace sennit;

namespace {

struct UniqueId {
  static constexpr uint64_t kMagic = 0x0002'7469'6e6e'6573;  // "sennit", then the layout's version

  net::Credentials credentials() const {
    return net::Credentials::derive(net::bytes_of(ticket.name), net::with_users_secret(net::bytes_of(ticket.secret)));
  }

  uint64_t magic = kMagic;
  Ticket ticket;
  net::Whereabouts root{};
};
static_assert(sizeof(UniqueId) <= sizeof(sennit_unique_id));

Invitation invitation_in(const sennit_unique_id& id, int rank, int size) {
  UniqueId contents;
  std::memcpy(static_cast<void*>(&contents), id.bytes, sizeof contents);
  if (contents.magic != UniqueId::kMagic) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "the unique id is not one from this version's sennit_get_unique_id. Copy all of its bytes to every rank.");
  }
  return {contents.ticket, rank, size, false,
          contents.root.rendezvous(contents.credentials(), net::Rendezvous::Keeper::kMakerOfTheId)};
}

// Bad options are reported later, when the other ranks can be told.
std::optional<Options> try_to_read(const sennit_config* config) {
  try {
    return Options::read(config);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Options read_options(const Invitation& invitation, const sennit_config* config) {
  try {
    return Options::read(config);
  } catch (const Error& error) {
    if (invitation.size > 1)
      Meeting::excuse(invitation, {error.status(), fmt::format("rank {} failed: {}", invitation.rank, error.what())});
    throw;
  }
}

Options options_for_offspring(const Communicator& parent, const sennit_config* config) {
  return config != nullptr ? Options::read(config) : parent.options;
}

void require_no_group() {
  if (Group::open_on_this_thread() == nullptr) return;
  fail(SENNIT_ERROR_INVALID_USAGE, "a group is open on this thread. Call sennit_group_end first.");
}

// A member that is lost before it comes to a meeting would be missed there only at the timeout. One that leaves may
// have its new communicator, but then this rank is about to.
std::function<void()> heed_members_of(Communicator& parent) {
  constexpr double kSecondsToFinish = 2;
  const uint32_t interruptions = parent.interruptions();
  parent.throw_if_failed();
  return [&parent, interruptions, give_up_at = std::numeric_limits<double>::infinity()]() mutable {
    if (parent.interruptions() != interruptions) parent.throw_if_failed();
    if (const auto death = find_death(parent)) throw Error(*death);
    for (int rank = 0; rank < parent.size; ++rank) {
      if (!parent.board.is_gone(rank)) continue;
      give_up_at = std::min(give_up_at, now_seconds() + kSecondsToFinish);
      if (now_seconds() < give_up_at) return;
      fail(SENNIT_ERROR_REMOTE, "{} freed the communicator while it was growing. See its output.",
           parent.board.describe(rank));
    }
  };
}

Task joining(sennit_comm* comm, const Invitation& invitation, const sennit_config* config) {
  check_rank_and_size(invitation.rank, invitation.size);
  return {nullptr, [=, options = read_options(invitation, config)] { *comm = meet_and_form(invitation, options); }};
}

}  // namespace

sennit_status sennit_get_unique_id(sennit_unique_id* id) {
  return guarded(__func__, [&] {
    require(id, "id") = {};
    UniqueId contents{.ticket = Ticket::random()};
    contents.root = net::keep_root(contents.credentials());
    std::memcpy(id->bytes, &contents, sizeof contents);
  });
}

sennit_status sennit_comm_init_rank(sennit_comm* comm, int size, sennit_unique_id id, int rank,
                                    const sennit_config* config) {
  return guarded(__func__, [&] {
    require(comm, "comm") = nullptr;
    const Invitation invitation = invitation_in(id, rank, size);
    check_rank_and_size(rank, size);
    const Options options = read_options(invitation, config);
    const auto form = [=] { return meet_and_form(invitation, options); };
    if (!options.nonblocking) return run_or_defer({nullptr, [=] { *comm = form(); }});
    *comm = Forming::start(form);
  });
}

sennit_status sennit_comm_init_env(sennit_comm* comm, const sennit_config* config) {
  return guarded(__func__, [&] {
    require(comm, "comm") = nullptr;
    const std::optional<Options> early = try_to_read(config);
    const double timeout_seconds = early ? early->timeout_seconds : std::stod(kTimeoutSetting.fallback);
    if (!early || !early->nonblocking) return joining(comm, invitation_from_launcher(timeout_seconds), config).work();
    *comm = Forming::start([timeout_seconds, options = *early] {
      const Invitation invitation = invitation_from_launcher(timeout_seconds);
      check_rank_and_size(invitation.rank, invitation.size);
      return meet_and_form(invitation, options);
    });
  });
}

sennit_status sennit_comm_init_all_gather(sennit_comm* comm, int size, int rank, sennit_all_gather_fn all_gather,
                                          void* user_data, const sennit_config* config) {
  return guarded(__func__, [&] {
    require(comm, "comm") = nullptr;
    require(all_gather, "all_gather");
    check_rank_and_size(rank, size);
    const AllGather checked = [&](const void* send, void* receive, size_t bytes) {
      if (const int code = all_gather(send, receive, bytes, user_data)) {
        fail(SENNIT_ERROR_SYSTEM, "the caller's all-gather callback returned {}. It must return 0 on success.", code);
      }
    };
    *comm = form_communicator(
        rank, size, [&] { return Options::read(config); }, checked);
  });
}

sennit_status sennit_comm_init_all(sennit_comm* comms, int size, const sennit_config* config) {
  return guarded(__func__, [&] {
    require(comms, "comms");
    check_rank_and_size(0, size);
    std::fill_n(comms, size, nullptr);
    Options::read(config);  // a bad one is no rank's fault
    const Ticket ticket = Ticket::random();
    std::vector<Task> tasks;
    tasks.reserve(size);
    for (int rank = 0; rank < size; ++rank) tasks.push_back(joining(&comms[rank], {ticket, rank, size}, config));
    try {
      run_tasks(tasks);
    } catch (...) {
      for (int rank = 0; rank < size; ++rank) sennit_comm_abort(std::exchange(comms[rank], nullptr));
      throw;
    }
  });
}

sennit_status sennit_comm_split(sennit_comm comm, int color, int key, sennit_comm* child, const sennit_config* config) {
  return guarded(__func__, [&] {
    require(child, "child") = nullptr;
    const auto parent = Communicator::from(comm);
    if (color < 0 && color != SENNIT_NO_COLOR) {
      fail(SENNIT_ERROR_INVALID_ARGUMENT, "the color is {}. Give 0 or more, or SENNIT_NO_COLOR.", color);
    }
    const Options options = options_for_offspring(*parent, config);
    run_or_defer({parent.get(), [=] { *child = split_communicator(*Entered(parent.get()), color, key, options); }});
  });
}

sennit_status sennit_comm_shrink(sennit_comm comm, const int* excluded, int excluded_count, sennit_comm* smaller,
                                 const sennit_config* config) {
  return guarded(__func__, [&] {
    require(smaller, "smaller") = nullptr;
    require_no_group();
    const Entered parent(comm);
    if (excluded_count < 0)
      fail(SENNIT_ERROR_INVALID_ARGUMENT, "excluded_count is {}. Give 0 or more.", excluded_count);
    if (excluded_count > 0) require(excluded, "excluded");
    const std::span<const int> ranks(excluded, excluded_count);
    for (const int rank : ranks) checked_rank(*parent, "excluded rank", rank);
    *smaller = shrink_communicator(*parent, ranks, options_for_offspring(*parent, config));
  });
}

sennit_status sennit_comm_grow(sennit_comm comm, int size, const sennit_unique_id* id, sennit_comm* larger,
                               const sennit_config* config) {
  struct Wish {
    sennit_unique_id id;
    bool has_id;
  };
  return guarded(__func__, [&] {
    require(larger, "larger") = nullptr;
    require_no_group();
    const Entered parent(comm);
    if (size < parent->size) {
      fail(SENNIT_ERROR_INVALID_ARGUMENT, "the size is {}. Give at least the present {}, or shrink.", size,
           parent->size);
    }
    check_rank_and_size(parent->rank, size);
    const Options options = options_for_offspring(*parent, config);
    const Wish own{id != nullptr ? *id : sennit_unique_id{}, id != nullptr};
    const std::vector<Wish> wishes = exchange(own, parent->size, all_gather_over(*parent, Purpose::kGrow));
    const auto first = std::ranges::find(wishes, true, &Wish::has_id);
    if (first == wishes.end())
      fail(SENNIT_ERROR_INVALID_ARGUMENT, "every rank's id is null. Pass the newcomers' id on one.");
    const Vigilance vigilance(heed_members_of(*parent));
    Communicator* grown = meet_and_form(invitation_in(first->id, parent->rank, size), options);
    for (int rank = 0; rank < parent->size; ++rank) grown->parent_ranks.push_back(rank);
    *larger = grown;
  });
}
