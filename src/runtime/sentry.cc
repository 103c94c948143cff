#include "runtime/sentry.h"

#include <unistd.h>

#include <algorithm>

#include "base/latest.h"
#include "base/wait.h"
#include "control/net/rank_tree.h"
#include "runtime/deadlock.h"
#include "runtime/insight/call_text.h"
#include "runtime/mismatch.h"
#include "runtime/net/network.h"
#include "runtime/recorder.h"

namespace sennit {
namespace {

// As those who wait for this process in its other communicators will quote it.
Elsewhere tell_of(const Communicator& comm, const Stall& stall) {
  Elsewhere told{stall, comm.identity.name.high, blocks_the_process(comm, stall)};
  std::vector<Standing> standings = comm.board.standings();
  // Stories would otherwise grow by quoting each other.
  for (Standing& standing : standings) store_text(standing.elsewhere.text, "yet another communicator");
  store_text(told.text, fmt::format("{}{}, waiting there for {}", title_of(stall.what),
                                    comm.options.name.empty() ? " on another communicator" : comm.on_name(),
                                    blame_stall(standings, comm.rank, stall, describer_of(comm)).text));
  return told;
}

}  // namespace

std::shared_ptr<Sentry> Sentry::shared() {
  return Latest<Sentry>::find_or([] { return std::make_shared<Sentry>(); });
}

std::shared_ptr<Sentry> Sentry::existing() { return Latest<Sentry>::find(); }

Sentry::Sentry() : file_(create_shared_memory(Beacon::kLabel, page_size())), header_(file_, 0, page_size()) {
  header_.hide();
  if (const int error = reserve_pages(header_.data(), header_.size())) {
    throw Error(SENNIT_ERROR_SYSTEM, describe_system_error("reserve shared memory", error));
  }
  thread_ = start_thread("sennit-sentry", [this] { run(); });
}

Sentry::~Sentry() {
  is_closing_ = true;
  wake_if_asleep(beacon().asleep);
  thread_.join();
}

void Sentry::Errand::start(const char* name, const std::function<void()>& work) {
  if (is_under_way_.exchange(true)) return;
  try {
    if (thread_.joinable()) thread_.join();
    thread_ = start_thread(name, [this, work] {
      try {
        work();
      } catch (const std::exception&) {  // it is still to do, and starts again
      }
      is_under_way_ = false;
    });
  } catch (const std::exception&) {  // likewise
    is_under_way_ = false;
  }
}

void Sentry::enlist(Communicator& comm) {
  comm.board.own().pulse = now_seconds();
  const std::lock_guard lock(mutex_);
  posts_.emplace_back(comm);
}

void Sentry::discharge(const Communicator& comm) noexcept {
  std::unique_lock lock(mutex_);
  const auto post = std::ranges::find(posts_, &comm, [](const Post& one) { return &one.comm; });
  post->is_discharged = true;
  visit_ended_.wait(lock, [&] { return post->visitors == 0; });
  posts_.erase(post);
}

void Sentry::visit(const std::function<void(Communicator&)>& visitor) {
  visit_posts([&](Post& post) { visitor(post.comm); });
}

void Sentry::visit_posts(const std::function<void(Post&)>& visitor) {
  std::unique_lock lock(mutex_);
  std::exception_ptr failure;
  for (Post& post : posts_) {
    if (post.is_discharged) continue;
    ++post.visitors;
    lock.unlock();
    try {
      visitor(post);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (--post.visitors == 0 && post.is_discharged) visit_ended_.notify_all();
  }
  if (failure) std::rethrow_exception(failure);
}

void Sentry::run() {
  for (double pulse_at = now_seconds() + Board::kSecondsBetweenPulses;;) {
    beacon().asleep = 1;
    if (is_closing_) return;
    try {
      if (const uint32_t question = beacon().asked; question != beacon().answered) {
        answering_.start("sennit-status", [=, this] { answer(question); });
      }
      if (now_seconds() >= pulse_at) {
        pulse_at = now_seconds() + Board::kSecondsBetweenPulses;
        pulse();
      }
    } catch (const std::exception&) {  // the next pulse tries again
    }
    sleep_while_set(beacon().asleep, std::max(0.0, pulse_at - now_seconds()));
  }
}

void Sentry::pulse() {
  constexpr uint32_t kLongMilliseconds = 100;
  const double now = now_seconds();
  bool is_stalled = false;
  visit([&](Communicator& comm) {
    comm.board.own().pulse = now;
    is_stalled |= comm.board.own().stall.load().milliseconds >= kLongMilliseconds && !comm.board.failed();
  });
  if (is_stalled) {
    visit([&](Communicator& stalled) {
      const Stall stall = stalled.board.own().stall.load();
      if (stall.milliseconds < kLongMilliseconds || stalled.board.failed()) return;
      std::optional<Elsewhere> story;
      visit_posts([&](Post& post) {
        if (post.is_told || !have_one_user(post.comm, stalled)) return;
        if (!story) story = tell_of(stalled, stall);
        post.comm.board.own().elsewhere.store(*story);
        post.is_told = post.is_held_elsewhere = true;
      });
    });
  }
  bool has_chores = false;
  visit_posts([&](Post& post) {
    const Communicator& comm = post.comm;
    if (!comm.board.failed()) {
      if (!std::exchange(post.is_told, false) && std::exchange(post.is_held_elsewhere, false))
        comm.board.own().elsewhere.store({});
      compare_if_quiet(post);
    }
    has_chores |= comm.tracer != nullptr || (comm.board.failed() ? !comm.has_saved_record : post.suspect >= 0);
  });
  if (has_chores) chores_.start("sennit-chores", [this] { visit_posts(do_chores); });
}

void Sentry::do_chores(Post& post) {
  Communicator& comm = post.comm;
  const int suspect = post.suspect.exchange(-1);
  if (const auto mismatch = suspect >= 0 ? find_mismatch(comm, suspect) : std::nullopt)
    comm.board.publish_failure(*mismatch);
  if (comm.board.failed()) save_record(comm, comm.board.failure());
  if (comm.tracer != nullptr) comm.tracer->flush();
}

// If all ranks have made a call and any differ, then some two neighbours in the tree do.
void Sentry::compare_if_quiet(Post& post) {
  constexpr int kComparisons = 3;
  Communicator& comm = post.comm;
  const uint64_t latest = comm.board.own().latest_call;
  if (std::exchange(post.seen_call, latest) != latest) {
    post.quiet_pulses = 0;
    return;
  }
  if (post.quiet_pulses >= kComparisons) return;
  const bool asks = post.quiet_pulses++ == 0;
  for (const int peer : net::RankTree(comm.rank, comm.size).neighbours()) {
    if (asks && comm.board.is_remote(peer)) comm.network->inquire(peer, 0);
    if (differs_from(comm, peer)) post.suspect = peer;
  }
}

void Sentry::answer(uint32_t question) {
  constexpr double kSecondsForOtherMachines = 1.5;
  try {
    std::string text;
    const double deadline = now_seconds() + kSecondsForOtherMachines;
    visit([&](Communicator& comm) {
      if (comm.network != nullptr && now_seconds() < deadline) comm.network->take_roll(0);
      text += text_of(take_snapshot(comm, comm.size));
    });
    const ssize_t written = pwrite(file_.get(), text.data(), text.size(), Beacon::kAnswerOffset);
    beacon().answer_bytes = std::max<ssize_t>(written, 0);
  } catch (const std::exception&) {
    beacon().answer_bytes = 0;
  }
  beacon().answered = question;
}

}  // namespace sennit
