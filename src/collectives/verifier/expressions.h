// The symbols on which schedules run: trees of folds over the ranks' inputs.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace sennit::verifier {

// Equal trees have equal numbers. Number r, below the rank count, is rank r's input.
using Expression = int;

class Expressions {
 public:
  explicit Expressions(int ranks) : ranks_(ranks) {}

  // What a Move makes of its sources.
  Expression fold(const std::vector<Expression>& operands, bool finishes);

  bool is_finished(Expression e) const { return e >= ranks_ && fold_of(e).finishes; }
  // Whether it is one fold of all inputs, in rank order.
  bool is_single_pairwise_fold(Expression e) const;
  // Whether its folds, each of which is pairwise over its operands, add up to the same tree as that one fold.
  bool is_in_pairwise_order(Expression e) const { return is_subtree({&e, 1}, 0, ranks_); }
  // Empty if it holds every rank's input once; else "lacks ranks 2-3" or "counts rank 1 twice".
  std::string fault_in_sum(Expression e);
  // "((r0+r1)+r2)", cut short if long.
  std::string describe(Expression e) const;

 private:
  struct Fold {
    std::vector<Expression> operands;
    bool finishes = false;

    bool operator==(const Fold&) const = default;
  };
  struct Hash {
    size_t operator()(const Fold& fold) const;
  };

  const Fold& fold_of(Expression e) const { return *folds_[e - ranks_]; }
  bool is_subtree(std::span<const Expression> operands, int first_rank, int ranks) const;
  void append(Expression e, std::string& text) const;

  int ranks_;
  std::unordered_map<Fold, Expression, Hash> numbers_;
  std::vector<const Fold*> folds_;  // the keys of `numbers_`, by number
  std::vector<bool> known_complete_;
  Fold wanted_;  // kept for its capacity
};

}  // namespace sennit::verifier
