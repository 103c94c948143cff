#include "runtime/split.h"

#include <algorithm>
#include <cstring>

#include "runtime/formation.h"

namespace sennit {

Communicator* split_communicator(Communicator& parent, int color, int key, const Options& options) {
  struct Wish {
    int color;
    int key;
  };
  const AllGather over_parent = all_gather_over(parent, Purpose::kSplit);
  const std::vector<Wish> wishes = exchange(Wish{color, key}, parent.size, over_parent);
  if (color == SENNIT_NO_COLOR) {
    stand_by_while_children_form(parent, over_parent);
    return nullptr;
  }
  std::vector<int> members;
  for (int rank = 0; rank < parent.size; ++rank) {
    if (wishes[rank].color == color) members.push_back(rank);
  }
  std::stable_sort(members.begin(), members.end(), [&](int a, int b) { return wishes[a].key < wishes[b].key; });
  // All colours form at once over the parent, which watches for dead ranks meanwhile.
  const AllGather over_members = [&](const void* send, void* receive, size_t bytes) {
    std::vector<char> all(bytes * parent.size);
    over_parent(send, all.data(), bytes);
    for (size_t i = 0; i < members.size(); ++i) {
      std::memcpy(static_cast<char*>(receive) + i * bytes, &all[members[i] * bytes], bytes);
    }
  };
  const auto rank = std::find(members.begin(), members.end(), parent.rank) - members.begin();
  Communicator* child =
      form_child(static_cast<int>(rank), static_cast<int>(members.size()), parent, options, over_members);
  child->parent_ranks = std::move(members);
  return child;
}

}  // namespace sennit
