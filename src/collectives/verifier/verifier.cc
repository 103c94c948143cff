#include "collectives/verifier/verifier.h"

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "collectives/verifier/execution.h"

namespace sennit::verifier {
namespace {

// Takes the ranks through their calls, each as far as its links allow.
class Machine {
 public:
  Machine(const std::vector<Program>& programs, int link_count, int link_depth)
      : depth_(link_depth), links_(link_count), current_call_(programs.front().call.ranks()) {
    for (const Program& program : programs) executions_.emplace_back(program, links_);
  }

  Verdict run() {
    const int ranks = static_cast<int>(current_call_.size());
    for (int rank = 0; rank < ranks; ++rank) executions_.front().enter(rank);
    for (bool moved = true; moved;) {
      moved = false;
      for (int rank = 0; rank < ranks; ++rank) moved = advance(rank) || moved;
    }
    const size_t earliest = std::ranges::min(current_call_);
    if (earliest < executions_.size()) report_deadlock(executions_[earliest].cursors());

    Verdict verdict;
    for (Execution& execution : executions_) {
      verdict.single_pairwise_fold = verdict.single_pairwise_fold && execution.single_pairwise_fold();
      verdict.pairwise_order = verdict.pairwise_order && execution.pairwise_order();
      verdict.rounds_once = verdict.rounds_once && execution.rounds_once();
      for (const Cursor& lane : execution.cursors()) verdict.hops = std::max(verdict.hops, lane.hops);
    }
    return verdict;
  }

 private:
  struct Wait {
    const Port* port = nullptr;  // null: the lane can move
    const char* what = nullptr;
  };

  Wait wait_of(const Cursor& lane) const {
    for (const Port& port : lane.next().in) {
      if (links_[port.link].empty()) return {&port, "a message from"};
    }
    for (const Port& port : lane.next().out) {
      if (std::ssize(links_[port.link]) >= depth_) return {&port, "room on the link to"};
    }
    return {};
  }

  // Returns whether anything happened.
  bool advance(int rank) {
    size_t& call = current_call_[rank];
    if (call == executions_.size()) return false;
    Execution& execution = executions_[call];
    const std::vector<int>& first_track = execution.program().first_track;
    bool moved = false, done = true;
    for (int track = first_track[rank]; track < first_track[rank + 1]; ++track) {
      Cursor& lane = execution.cursors()[track];
      for (; lane.has_steps_left() && wait_of(lane).port == nullptr; moved = true) execution.perform(lane);
      done = done && !lane.has_steps_left() && lane.loans_out == 0;
    }
    if (!done) return moved;
    execution.leave(rank);
    if (++call < executions_.size()) executions_[call].enter(rank);
    return true;
  }

  // Every message has two ends, so each stalled lane waits for another, and the chain runs into a cycle.
  [[noreturn]] void report_deadlock(const std::vector<Cursor>& lanes) const {
    constexpr int kLanesNamed = 4;
    const auto awaited = [&](const Cursor* lane) { return &lanes[wait_of(*lane).port->far_track]; };
    const Cursor* first = &*std::ranges::find_if(lanes, &Cursor::has_steps_left);
    for (size_t i = 0; i < lanes.size(); ++i) first = awaited(first);

    std::string text;
    int length = 0;
    for (const Cursor* lane = first; length == 0 || lane != first; lane = awaited(lane)) {
      if (++length > kLanesNamed) continue;
      const Wait wait = wait_of(*lane);
      if (length > 1) text += fmt::format("; {} ", describe(lane->place()));
      text += fmt::format("waits for {} rank {} in round {}", wait.what, wait.port->peer, lane->round);
    }
    reject(Flaw::kDeadlock, first->place(), "{}: a cycle of {} lanes, on links of depth {}", text, length, depth_);
  }

  int depth_;
  std::vector<Link> links_;
  std::deque<Execution> executions_;
  std::vector<size_t> current_call_;  // by rank
};

void check_request(std::span<const Call> calls, int link_depth) {
  if (calls.empty()) fail(SENNIT_ERROR_INVALID_ARGUMENT, "there is nothing to verify; give one call or more.");
  if (link_depth < 1) fail(SENNIT_ERROR_INVALID_ARGUMENT, "the link depth is {}; it must be 1 or more.", link_depth);
  for (const Call& call : calls) {
    check_description(call);
    if (call.ranks() != calls.front().ranks()) {
      fail(SENNIT_ERROR_INVALID_ARGUMENT, "calls of {} and {} ranks cannot share links; verify them apart.",
           calls.front().ranks(), call.ranks());
    }
  }
}

}  // namespace

Verdict verify(std::span<const Call> calls, int link_depth) {
  check_request(calls, link_depth);
  try {
    LinkNumbers links;
    std::vector<Program> programs;
    for (const Call& call : calls) {
      programs.push_back(check_form(call, static_cast<int>(programs.size())));
      pair_messages(programs.back(), links);
    }
    return Machine(programs, links.count(), link_depth).run();
  } catch (Finding& finding) {
    const int call = finding.place.call;
    finding.text = fmt::format("{} #{}: {}", name_of(calls[call].collective), call, finding.text);
    return {std::move(finding)};
  }
}

}  // namespace sennit::verifier
