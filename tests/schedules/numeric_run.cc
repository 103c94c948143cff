#include "schedules/numeric_run.h"

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>

namespace sennit::verifier {
namespace {

// `order` depends on the order of the folds, as the low bits of a float do.
struct Number {
  uint64_t sum = 0;
  uint64_t order = 0;
};

// Stands for the division of an average.
constexpr uint64_t kFinishFactor = 3;

uint64_t input_of(int rank, int block, int chunk) { return scramble(1 + rank + (block << 10) + (chunk << 20)); }

class NumericRun {
 public:
  NumericRun(const Call& call, Random& random) : call_(call), random_(random), chunks_(call.chunks[0]) {
    for (int rank = 0; rank < call.ranks(); ++rank) {
      for (const Lane& lane : call.schedules[rank].lanes) {
        lanes_.push_back({rank, lane.channel, unroll(call.schedules[rank], lane)});
      }
      const BlockRange input = call.blocks_of(rank, Space::kInput);
      for (int block = input.first; input.contains(block); ++block) {
        for (int chunk = 0; chunk < chunks_; ++chunk) {
          at(rank, Space::kInput, block, chunk) = {input_of(rank, block, chunk), input_of(rank, block, chunk)};
        }
      }
    }
  }

  bool run() {
    for (bool moved = true; moved;) {
      std::shuffle(lanes_.begin(), lanes_.end(), random_);
      const auto lane = std::ranges::find_if(lanes_, [&](const Worker& w) { return !ended(w) && can_move(w); });
      moved = lane != lanes_.end();
      if (moved) perform(*lane);
    }
    return std::ranges::all_of(lanes_, [&](const Worker& w) { return ended(w); }) &&
           std::ranges::all_of(links_, [](const auto& link) { return link.second.empty(); }) && outputs_are_right();
  }

 private:
  struct Worker {
    int rank;
    int channel;
    std::vector<Move> moves;
    size_t done = 0;
    std::map<int, Number> scratch{};
  };
  // One block of a message.
  struct Parcel {
    Number copy;
    const Number* lent = nullptr;
    Number* answer_to = nullptr;
    bool already_in_output = false;
  };
  using Queue = std::deque<std::vector<Parcel>>;

  Number& at(int rank, Space space, int block, int chunk) {
    return memory_[{rank, call_.aliases(rank) || space == Space::kOutput, block, chunk}];
  }
  Queue& from(const Worker& w, const Operand& link) { return links_[{link.peer.base, w.rank, w.channel}]; }
  Queue& to(const Worker& w, const Operand& link) { return links_[{w.rank, link.peer.base, w.channel}]; }
  bool ended(const Worker& w) const { return w.done == w.moves.size() * chunks_; }

  bool can_move(const Worker& w) {
    const Move& move = w.moves[w.done % w.moves.size()];
    const auto is_missing = [&](const Operand& o) {
      return o.space == Space::kLink && (from(w, o).empty() || std::ssize(from(w, o).front()) != move.span);
    };
    const auto is_full = [&](const Operand& o) { return o.space == Space::kLink && to(w, o).size() == kLinkDepth; };
    return std::ranges::none_of(move.sources, is_missing) && std::ranges::none_of(move.destinations, is_full);
  }

  void perform(Worker& w) {
    const Move& move = w.moves[w.done % w.moves.size()];
    for (const Operand& o : move.destinations) {
      if (o.space == Space::kLink) to(w, o).emplace_back();
    }
    for (int offset = 0; offset < move.span; ++offset) move_block(w, move, offset);
    for (const Operand& o : move.sources) {
      if (o.space == Space::kLink) from(w, o).pop_front();
    }
    if (++w.done % w.moves.size() == 0) w.scratch.clear();
  }

  void move_block(Worker& w, const Move& move, int offset) {
    const int block = (move.block.base + offset) % call_.blocks(), chunk = static_cast<int>(w.done / w.moves.size());
    const auto local = [&](Space space) -> Number& {
      return space == Space::kScratch ? w.scratch[block] : at(w.rank, space, block, chunk);
    };
    Number value;
    std::map<int, Number*> answer_to;
    for (const Operand& o : move.sources) {
      const Parcel parcel = o.space == Space::kLink ? from(w, o).front().at(offset) : Parcel{local(o.space)};
      if (parcel.already_in_output) return;
      if (parcel.answer_to != nullptr) answer_to[o.peer.base] = parcel.answer_to;
      const Number& term = parcel.lent != nullptr ? *parcel.lent : parcel.copy;
      value = {value.sum + term.sum, scramble(value.order) + term.order};
    }
    if (move.finishes) value.sum *= kFinishFactor;
    for (const Operand& o : move.destinations) {
      if (o.space != Space::kLink) {
        local(o.space) = value;
        continue;
      }
      Parcel& parcel = to(w, o).back().emplace_back(Parcel{value});
      const bool may_lend = o.loan != Loan::kNever && (o.loan != Loan::kOutOfPlace || !call_.aliases(w.rank));
      if (answer_to.contains(o.peer.base)) {
        *answer_to[o.peer.base] = value;
        parcel.already_in_output = true;
      } else if (may_lend && pick(random_, 4) != 0) {
        parcel.lent = &local(Space::kInput);
        if (o.loan == Loan::kAnswered && pick(random_, 2) == 0) parcel.answer_to = &local(Space::kOutput);
      }
    }
  }

  uint64_t promised(int rank, int block, int chunk) const {
    const Collective c = call_.collective;
    if (c == Collective::kAllToAll) return input_of(block, rank, chunk);
    if (c == Collective::kAllGather || c == Collective::kGather) return input_of(block, block, chunk);
    if (!reduces(c)) return input_of(call_.root, block, chunk);
    uint64_t sum = 0;
    for (int other = 0; other < call_.ranks(); ++other) sum += input_of(other, block, chunk);
    return sum * kFinishFactor;
  }

  bool outputs_are_right() {
    for (int rank = 0; rank < call_.ranks(); ++rank) {
      const BlockRange output = call_.blocks_of(rank, Space::kOutput);
      const int model = call_.collective == Collective::kAllReduce ? 0 : rank;
      for (int block = output.first; output.contains(block); ++block) {
        for (int chunk = 0; chunk < chunks_; ++chunk) {
          const Number& got = at(rank, Space::kOutput, block, chunk);
          if (got.sum != promised(rank, block, chunk)) return false;
          if (got.order != at(model, Space::kOutput, block, chunk).order) return false;
        }
      }
    }
    return true;
  }

  const Call& call_;
  Random& random_;
  int chunks_;
  std::vector<Worker> lanes_;
  std::map<std::tuple<int, bool, int, int>, Number> memory_;
  std::map<std::tuple<int, int, int>, Queue> links_;
};

}  // namespace

bool runs_correctly(const Call& call, Random& random) { return NumericRun(call, random).run(); }

}  // namespace sennit::verifier
