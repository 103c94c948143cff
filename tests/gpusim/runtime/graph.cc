#include "gpusim/runtime/graph.h"

#include <algorithm>

#include "gpusim/runtime/capture.h"
#include "gpusim/runtime/settings.h"

namespace gpusim::runtime {

// Owned by the program's references, by graphs, by executable graphs and by their unfinished launches.
struct UserObject {
  void* pointer = nullptr;
  cudaHostFn_t destroy = nullptr;
  size_t program_references = 0;  // while there are any, UserObjects holds it

  ~UserObject() {
    const auto body = [function = destroy, argument = pointer] { run_host_function([&] { function(argument); }); };
    schedule({.kind = Work::kHousekeeping, .body = body}, {});
  }
};

namespace {

struct Executable {
  std::shared_ptr<Graph> graph;  // its own copy
  TaskPtr last_launch;           // launches of one executable do not overlap
};

using Executables = Handles<cudaGraphExec_t, Executable>;
using UserObjects = Handles<cudaUserObject_t, UserObject>;

std::shared_ptr<Graph> find_graph(cudaGraph_t handle) { return Graphs::find(handle, cudaErrorInvalidValue); }

std::shared_ptr<Graph> find_finished_graph(cudaGraph_t handle) {
  auto graph = find_graph(handle);
  require(!graph->is_being_captured, "the graph is still being captured", cudaErrorIllegalState);
  return graph;
}

cudaGraphNodeType type_of(const Node& node) {
  if (node.role == Node::kRecordsEvent) return cudaGraphNodeTypeEventRecord;
  if (node.role == Node::kWaitsForEvent) return cudaGraphNodeTypeWaitEvent;
  if (node.work.is_kernel()) return cudaGraphNodeTypeKernel;
  if (node.work.kind == Work::kCopy) return cudaGraphNodeTypeMemcpy;
  return node.work.kind == Work::kMemset ? cudaGraphNodeTypeMemset : cudaGraphNodeTypeHost;
}

// Event nodes act now, as cudaEventRecord and cudaStreamWaitEvent would.
TaskPtr launch_graph(Executable& executable, Stream& stream) {
  const TaskPtr start = submit(stream, {}, executable.last_launch);
  Tasks tasks;
  for (const Node& node : executable.graph->nodes) {
    Tasks after = {start};
    for (const size_t earlier : node.after) after.push_back(tasks[earlier]);
    if (node.role == Node::kWaitsForEvent) after.push_back(node.event->recorded);
    tasks.push_back(schedule(node.work, after));
    if (node.role == Node::kRecordsEvent) {
      node.event->recorded = tasks.back();
      node.event->captured = {};
    }
  }
  tasks.push_back(start);
  executable.last_launch = schedule({.device = stream.device, .keeps = executable.graph}, tasks);
  return submit(stream, {}, executable.last_launch);
}

void drop_program_references(cudaUserObject_t handle, unsigned count) {
  const auto object = UserObjects::find(handle, cudaErrorInvalidValue);
  require(count > 0 && count <= object->program_references, "the caller does not own that many references");
  object->program_references -= count;
  if (object->program_references == 0) UserObjects::all().erase(handle);
}

}  // namespace

extern "C" {

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call([&] {
    find_finished_graph(graph);
    Graphs::all().erase(graph);
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* numNodes) {
  return call([&] {
    auto& all = find_graph(graph)->nodes;
    size_t& count = non_null(numNodes);
    for (size_t i = 0; nodes && i < count; ++i) nodes[i] = i < all.size() ? handle_of(all[i]) : nullptr;
    count = nodes ? std::min(count, all.size()) : all.size();
  });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* pType) {
  return call([&] { non_null(pType) = type_of(node_of(node)); });
}

// The flags concern nodes and launches that cannot occur here.
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec, cudaGraph_t graph, unsigned long long /*flags*/) {
  return call([&] {
    cudaGraphExec_t& handle = non_null(pGraphExec);
    const auto executable = std::make_shared<Executable>();
    executable->graph = std::make_shared<Graph>(*find_finished_graph(graph));
    handle = Executables::add(executable);
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* pGraphExec, cudaGraph_t graph, unsigned long long flags) {
  return cudaGraphInstantiate(pGraphExec, graph, flags);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return call([&] {
    Executables::find(graphExec, cudaErrorInvalidValue);
    forbid_if_capturing(*find_stream(stream));
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return call([&] {
    const auto executable = Executables::find(graphExec, cudaErrorInvalidValue);
    const StreamPtr on = find_stream(stream);
    forbid_if_capturing(*on);
    const TaskPtr end = launch_graph(*executable, *on);
    if (settings().blocking_launches) wait_for({end});
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  return call([&] { require(Executables::all().erase(graphExec) != 0, "there is no such executable graph"); });
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object_out, void* ptr, cudaHostFn_t destroy,
                                 unsigned initialRefcount, unsigned flags) {
  return call([&] {
    cudaUserObject_t& handle = non_null(object_out);
    require(destroy != nullptr && initialRefcount > 0, "it needs a destructor and a reference");
    require(flags == cudaUserObjectNoDestructorSync, "the flags must be cudaUserObjectNoDestructorSync");
    const auto object = std::make_shared<UserObject>();
    object->pointer = ptr;
    object->destroy = destroy;
    object->program_references = initialRefcount;
    handle = UserObjects::add(object);
  });
}

cudaError_t cudaUserObjectRetain(cudaUserObject_t object, unsigned count) {
  return call([&] { UserObjects::find(object, cudaErrorInvalidValue)->program_references += count; });
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned count) {
  return call([&] { drop_program_references(object, count); });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count, unsigned flags) {
  return call([&] {
    require(count > 0 && (flags & ~cudaGraphUserObjectMove) == 0, "the count is 0 or the flags are unknown");
    auto& held = find_graph(graph)->user_objects;
    const auto found = UserObjects::find(object, cudaErrorInvalidValue);
    if (flags == cudaGraphUserObjectMove) drop_program_references(object, count);
    held.insert(held.end(), count, found);
  });
}

cudaError_t cudaGraphReleaseUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count) {
  return call([&] {
    auto& held = find_graph(graph)->user_objects;
    const auto is_other = [&](const auto& entry) { return reinterpret_cast<cudaUserObject_t>(entry.get()) != object; };
    const auto references = held.end() - std::partition(held.begin(), held.end(), is_other);
    require(count > 0 && count <= references, "the graph does not own that many references");
    held.resize(held.size() - count);
  });
}

}  // extern "C"
}  // namespace gpusim::runtime
