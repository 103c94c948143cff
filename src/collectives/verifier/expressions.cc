#include "collectives/verifier/expressions.h"

#include <bit>

#include "base/text.h"
#include "protocol/call.h"

namespace sennit::verifier {
namespace {

constexpr size_t kLongestText = 60;

}  // namespace

size_t Expressions::Hash::operator()(const Fold& fold) const {
  uint64_t hash = fold.finishes ? 1 : 2;
  for (const Expression operand : fold.operands) hash = scramble(hash) + operand;
  return hash;
}

Expression Expressions::fold(const std::vector<Expression>& operands, bool finishes) {
  if (operands.size() == 1 && !finishes) return operands[0];
  wanted_.operands = operands;
  wanted_.finishes = finishes;
  const auto [entry, is_new] = numbers_.try_emplace(wanted_, ranks_ + static_cast<int>(folds_.size()));
  if (is_new) {
    folds_.push_back(&entry->first);
    known_complete_.push_back(false);
  }
  return entry->second;
}

bool Expressions::is_single_pairwise_fold(Expression e) const {
  if (e < ranks_ || std::ssize(fold_of(e).operands) != ranks_) return false;
  for (int rank = 0; rank < ranks_; ++rank) {
    if (fold_of(e).operands[rank] != rank) return false;
  }
  return true;
}

bool Expressions::is_subtree(std::span<const Expression> operands, int first_rank, int ranks) const {
  if (operands.size() == 1) {
    const Expression only = operands[0];
    return only < ranks_ ? ranks == 1 && only == first_rank : is_subtree(fold_of(only).operands, first_rank, ranks);
  }
  if (ranks == 1) return false;
  const size_t left = std::bit_floor(operands.size() - 1);
  const auto left_ranks = static_cast<int>(std::bit_floor(static_cast<unsigned>(ranks - 1)));
  return is_subtree(operands.first(left), first_rank, left_ranks) &&
         is_subtree(operands.subspan(left), first_rank + left_ranks, ranks - left_ranks);
}

std::string Expressions::fault_in_sum(Expression e) {
  if (e >= ranks_ && known_complete_[e - ranks_]) return {};
  std::vector<bool> counted(ranks_);
  for (std::vector<Expression> open{e}; !open.empty();) {
    const Expression next = open.back();
    open.pop_back();
    if (next >= ranks_) {
      open.insert(open.end(), fold_of(next).operands.begin(), fold_of(next).operands.end());
    } else if (counted[next]) {
      return fmt::format("counts rank {} twice", next);
    } else {
      counted[next] = true;
    }
  }
  std::vector<int> missing;
  for (int rank = 0; rank < ranks_; ++rank) {
    if (!counted[rank]) missing.push_back(rank);
  }
  if (!missing.empty()) return "lacks " + name_ranks(missing);
  if (e >= ranks_) known_complete_[e - ranks_] = true;
  return {};
}

std::string Expressions::describe(Expression e) const {
  std::string text;
  append(e, text);
  return text.size() > kLongestText ? text.substr(0, kLongestText) + "..." : text;
}

void Expressions::append(Expression e, std::string& text) const {
  if (text.size() > kLongestText) return;
  if (e < ranks_) {
    text += fmt::format("r{}", e);
    return;
  }
  char separator = '(';
  for (const Expression operand : fold_of(e).operands) {
    text += separator;
    append(operand, text);
    separator = '+';
  }
  text += ')';
}

}  // namespace sennit::verifier
