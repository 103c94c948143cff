// Any collective, from MPI's arguments to one Sennit call.
//
// All ranks must choose alike between Sennit and MPI. A reduction's choice rests on its type and operation. The others
// move bytes, since ranks may describe the same data with different types; a type, like a buffer's place, decides only
// whether this rank works on a copy. One rank alone turns to MPI only with arguments that MPI forbids.
#pragma once

#include <optional>

#include "communicator.h"
#include "view.h"

namespace sennit::mpi {

enum class Kind {
  kBarrier,
  kBcast,
  kGather,
  kScatter,
  kAllgather,
  kAlltoall,
  kAllreduce,
  kReduce,
  kReduceScatter,
  kScan,
  kExscan
};

struct Arguments {
  const char* call;
  Kind kind;
  Blocks send = {};
  Blocks receive = {};
  bool uneven = false;
  int root = 0;
  MPI_Op op = MPI_OP_NULL;
};

inline Arguments even_reduction(const char* call, Kind kind, const void* send, void* receive, int count,
                                MPI_Datatype type, MPI_Op op, int root = 0) {
  return {call, kind, {send, count, type}, {receive, count, type}, false, root, op};
}

// Not for scans. Its steps are local, but for run(). They throw std::bad_alloc, and an int is MPI_SUCCESS or an error
// that was raised.
class Transfer {
 public:
  Transfer(const Arguments& arguments, Communicator& comm) : a_(arguments), comm_(comm) {}

  const char* call() const { return a_.call; }
  // Nothing where the call is MPI's.
  std::optional<int> describe();
  // Makes the copies that are needed.
  int prepare();
  void outlive_arguments() { output_.keep_type(); }
  // Calls nothing of MPI's.
  sennit_status run(sennit_comm comm) const;
  int deliver() const { return output_.store(comm_.handle()); }

 private:
  bool is_root() const { return comm_.rank() == a_.root; }
  bool reduces() const { return a_.kind >= Kind::kAllreduce; }
  int blocks_sent() const;
  int blocks_received() const;
  bool is_plausible(const Blocks& blocks, int number) const;
  bool choose_arithmetic();
  bool own_block_fits() const;
  void separate_buffers();

  Arguments a_;
  Communicator& comm_;
  View input_;
  View output_;
  bool in_place_ = false;
  sennit_datatype type_ = SENNIT_UINT8;
  sennit_op op_ = SENNIT_SUM;
  size_t unit_ = 1;
};

}  // namespace sennit::mpi
