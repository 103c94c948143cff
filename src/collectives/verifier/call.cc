#include "collectives/verifier/call.h"

#include "base/error.h"

namespace sennit::verifier {
namespace {

constexpr sennit_status kInvalid = SENNIT_ERROR_INVALID_ARGUMENT;

int piece_count(const Call& call) {
  return call.collective == Collective::kAllToAll ? call.ranks() * call.ranks() : call.blocks();
}

void check_rank(const char* role, int rank, int ranks) {
  if (rank < 0 || rank >= ranks) fail(kInvalid, "the {} is {}; it must be from 0 to {}.", role, rank, ranks - 1);
}

void check_chunks(const Call& call) {
  if (std::ssize(call.chunks) != piece_count(call)) {
    fail(kInvalid, "`chunks` has {} entries; give one for each of the {} pieces.", call.chunks.size(),
         piece_count(call));
  }
  for (const int chunks : call.chunks) {
    if (chunks < 0) fail(kInvalid, "a piece has {} chunks; it must have 0 or more.", chunks);
    if (chunks > 0 && call.collective == Collective::kBarrier) fail(kInvalid, "a barrier's pieces have 0 chunks.");
  }
  if (call.collective != Collective::kAllToAll) return;
  for (int rank = 0; rank < call.ranks(); ++rank) {
    for (int other = 0; call.in_place[rank] && other < call.ranks(); ++other) {
      if (call.chunks[call.piece_of(rank, Space::kInput, other)] !=
          call.chunks[call.piece_of(rank, Space::kOutput, other)]) {
        fail(kInvalid, "rank {} is in place, so it must send rank {} as many chunks as it gets back.", rank, other);
      }
    }
  }
}

}  // namespace

BlockRange Call::blocks_of(int rank, Space buffer) const {
  const BlockRange none, own{rank, 1}, all{0, blocks()}, all_on_root = rank == root ? all : none;
  const bool input = buffer == Space::kInput;
  switch (collective) {
    case Collective::kAllGather:
    case Collective::kBarrier:
      return input ? own : all;
    case Collective::kReduceScatter:
      return input ? all : own;
    case Collective::kBroadcast:
      return input ? all_on_root : all;
    case Collective::kReduce:
      return input ? all : all_on_root;
    case Collective::kGather:
      return input ? own : all_on_root;
    case Collective::kScatter:
      return input ? all_on_root : own;
    case Collective::kSend:
      return rank == (input ? root : receiver) ? all : none;
    default:
      return all;
  }
}

std::string Call::describe_piece(int piece) const {
  if (collective != Collective::kAllToAll) return fmt::format("block {}", piece);
  return fmt::format("rank {}'s block for rank {}", piece / ranks(), piece % ranks());
}

bool Call::aliases(int rank) const {
  return in_place[rank] && blocks_of(rank, Space::kInput).count > 0 && blocks_of(rank, Space::kOutput).count > 0;
}

const char* name_of(Space space) {
  constexpr const char* kNames[] = {"input", "output", "scratch", "link"};
  return kNames[static_cast<int>(space)];
}

Call make_call(Algorithm algorithm, Collective collective, const RankGraph& graph, int root, int chunks) {
  if (is_point_to_point(collective)) fail(kInvalid, "a send needs its receive; use make_transfer.");
  if (!implements(algorithm, collective)) {
    fail(kInvalid, "there is no {} {}; every collective has one_shot.", name_of(algorithm), name_of(collective));
  }
  check_rank("root", root, graph.size());
  Call call{collective, root, kNobody, {}, {}, std::vector<bool>(graph.size())};
  for (int rank = 0; rank < graph.size(); ++rank) {
    call.schedules.push_back(make_schedule(algorithm, collective, {graph, rank, root}));
  }
  call.chunks.assign(piece_count(call), collective == Collective::kBarrier ? 0 : chunks);
  return call;
}

Call make_transfer(const RankGraph& graph, int sender, int receiver, int chunks) {
  check_rank("sender", sender, graph.size());
  check_rank("receiver", receiver, graph.size());
  if (sender == receiver) fail(kInvalid, "a rank's send to itself is a local copy, and has no schedule.");
  Call call{Collective::kSend, sender, receiver, {}, {chunks}, std::vector<bool>(graph.size())};
  call.schedules.assign(graph.size(), Schedule{graph.size(), 1, {}, {}});
  call.schedules[sender] = make_schedule(Algorithm::kOneShot, Collective::kSend, {graph, sender, receiver});
  call.schedules[receiver] = make_schedule(Algorithm::kOneShot, Collective::kRecv, {graph, receiver, sender});
  return call;
}

void check_description(const Call& call) {
  if (call.schedules.empty()) fail(kInvalid, "the call has no schedules; give one for each rank.");
  if (call.collective == Collective::kRecv) fail(kInvalid, "describe a receive together with its send, as kSend.");
  check_rank("root", call.root, call.ranks());
  if (call.collective == Collective::kSend) check_rank("receiver", call.receiver, call.ranks());
  if (std::ssize(call.in_place) != call.ranks()) {
    fail(kInvalid, "`in_place` has {} entries; give one for each of the {} ranks.", call.in_place.size(), call.ranks());
  }
  check_chunks(call);
}

}  // namespace sennit::verifier
