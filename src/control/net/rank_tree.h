// The binary tree along which ranks meet and pass on news. A subtree is a run of ranks that starts with its top.
#pragma once

#include <vector>

namespace sennit::net {

struct RankTree {
  RankTree(int rank, int size) : end(size) {
    int top = 0;
    const auto middle = [&] { return top + 1 + (end - top) / 2; };
    while (top != rank) {
      parent = top;
      if (rank >= middle()) {
        top = middle();
      } else {
        end = middle();
        ++top;
      }
    }
    if (top + 1 < end) children.push_back(top + 1);
    if (middle() < end) children.push_back(middle());
  }

  std::vector<int> neighbours() const {
    std::vector<int> all = children;
    if (parent >= 0) all.push_back(parent);
    return all;
  }

  int parent = -1;
  std::vector<int> children;
  int end;  // of the subtree
};

}  // namespace sennit::net
