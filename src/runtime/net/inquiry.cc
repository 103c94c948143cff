// The part of Network that finds out how ranks on other machines stand.
#include <algorithm>

#include "runtime/net/network.h"

namespace sennit::net {

void Network::inquire(int peer, double seconds_to_wait) {
  herald_.knows(peer) ? herald_.ask(peer, seconds_to_wait) : dial(peer, kNoChannel);
}

// News does not pass through a stopped rank, so those behind it are silent too, until they are called.
std::vector<int> Network::take_roll(uint64_t sequence) {
  std::vector<int> silent = herald_.survey(sequence), unexplained = silent;
  std::erase_if(unexplained, [&](int rank) { return board_.standing(rank).is_silent(); });
  if (!board_.failed()) probe(unexplained);
  std::erase_if(silent, [&](int rank) {
    const Condition condition = board_.standing(rank).condition;
    return condition == Condition::kRunning || condition == Condition::kWaiting;
  });
  return silent;
}

bool Network::answers(int peer) {
  constexpr double kSecondsForAProbe = 0.3;
  try {
    const Claim claim{.from = setup_.rank, .to = peer, .errand = Errand::kProbe};
    const Dialled dialled = call_on(peer, setup_.credentials, claim, kSecondsForAProbe);
    if (dialled) {
      board_.mirror_standing(peer, decode_standing(dialled.note));
      return true;
    }
    board_.mirror_silence(peer, dialled.is_mute     ? Condition::kStopped
                                : dialled.is_absent ? Condition::kAbsent
                                                    : Condition::kUnreachable);
  } catch (const std::exception&) {  // this process lacks the means, and the peer's condition stays unknown
  }
  return false;
}

void Network::probe(std::span<const int> ranks) {
  std::vector<std::thread> threads;
  threads.reserve(kMostProbes);
  try {
    for (const int peer : ranks.first(std::min(ranks.size(), kMostProbes))) {
      threads.push_back(start_thread("sennit-probe", [this, peer] { answers(peer); }));
    }
  } catch (const std::exception&) {  // likewise
  }
  for (std::thread& thread : threads) thread.join();
}

double Network::seconds_to_cut_off() const { return std::clamp(setup_.timeout_seconds / 2, 2.0, 60.0); }

void Network::tick(std::optional<int> cut_off) {
  for (Ends* ends : links_with(std::nullopt)) {
    if (ends->host) ends->wire.tend();
  }
  const std::lock_guard lock(mutex_);
  if (!cut_off || is_closed_ || std::exchange(is_cut_off_, true)) return;
  const int peer = *cut_off;
  try {
    // On another thread, since the herald's must hear the answers.
    start_chore_locked([this, peer] { board_.publish_failure(describe_partition(peer, take_roll(0))); });
  } catch (const std::exception&) {
    board_.publish_failure(describe_partition(peer, {}));
  }
}

// The smaller side is to blame, and of two equal ones that without rank 0. So both sides blame the same.
Error Network::describe_partition(int peer, const std::vector<int>& silent) const {
  std::vector<int> near, far;
  for (int rank = 0; rank < std::ssize(setup_.contacts); ++rank) {
    if (board_.is_gone(rank)) continue;
    const bool is_lost =
        std::ranges::binary_search(silent, rank) && board_.standing(rank).condition != Condition::kStopped;
    (rank == peer || is_lost ? far : near).push_back(rank);
  }
  if (far.empty()) far = {peer};
  const bool is_near_cut_off = std::pair(near.size(), far[0]) < std::pair(far.size(), near.empty() ? 0 : near[0]);
  std::vector<int> culprits = is_near_cut_off ? near : far;
  std::erase(near, setup_.rank);
  return {SENNIT_ERROR_REMOTE,
          fmt::format("{} cannot reach {}{}. Check {}, and the network between them.", board_.describe(setup_.rank),
                      far.size() == 1 ? board_.describe(far[0]) : name_ranks(far),
                      near.empty() ? "" : ", though it reaches " + name_ranks(near),
                      is_near_cut_off   ? "its own machine"
                      : far.size() == 1 ? "that machine"
                                        : "their machines"),
          std::move(culprits)};
}

}  // namespace sennit::net
