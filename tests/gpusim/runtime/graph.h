// CUDA graphs, which are made only by capture.
#pragma once

#include <deque>

#include "gpusim/runtime/stream.h"

namespace gpusim::runtime {

struct UserObject;

struct Node {
  enum Role { kWorks, kRecordsEvent, kWaitsForEvent } role = kWorks;
  Work work;
  std::shared_ptr<Event> event;
  size_t index = 0;
  std::vector<size_t> after;  // indices, all lower than its own
};

struct Graph {
  std::deque<Node> nodes;
  bool is_being_captured = true;
  std::vector<std::shared_ptr<UserObject>> user_objects;  // an entry for each reference
};
using Graphs = Handles<cudaGraph_t, Graph>;

inline cudaGraphNode_t handle_of(Node& node) { return reinterpret_cast<cudaGraphNode_t>(&node); }
inline Node& node_of(cudaGraphNode_t handle) { return non_null(reinterpret_cast<Node*>(handle)); }

}  // namespace gpusim::runtime
