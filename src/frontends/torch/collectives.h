// Each checks one collective's tensors, and adds its call to an operation.
#pragma once

#include <torch/csrc/distributed/c10d/Types.hpp>

#include "operation.h"

namespace sennit::pytorch {

class Collectives {
 public:
  Collectives(int rank, int size) : rank_(rank), size_(size) {}

  using Tensor = const at::Tensor&;
  using Op = const c10d::ReduceOp&;

  static void all_reduce(Operation& operation, Tensor tensor, Op op);
  // Of a sparse tensor on the host. It must be the operation's only call.
  void sparse_sum(Operation& operation, Tensor tensor, Op op) const;
  void reduce(Operation& operation, Tensor tensor, Op op, int64_t root) const;
  void broadcast(Operation& operation, Tensor tensor, int64_t root) const;
  void all_gather(Operation& operation, Tensor output, Tensor input) const;
  void all_gather(Operation& operation, at::TensorList outputs, Tensor input) const;
  void reduce_scatter(Operation& operation, Tensor output, Tensor input, Op op) const;
  void reduce_scatter(Operation& operation, Tensor output, at::TensorList inputs, Op op) const;
  void gather(Operation& operation, Tensor output, Tensor input, int64_t root) const;
  void gather(Operation& operation, at::TensorList outputs, Tensor input, int64_t root) const;
  void scatter(Operation& operation, Tensor output, at::TensorList inputs, int64_t root) const;
  void all_to_all(Operation& operation, Tensor output, Tensor input, at::IntArrayRef output_splits,
                  at::IntArrayRef input_splits) const;
  void all_to_all(Operation& operation, at::TensorList outputs, at::TensorList inputs) const;

  int checked_rank(const Operation& operation, int64_t rank) const;

 private:
  void check_blocks(const Operation& operation, Tensor whole, Tensor block) const;
  void check_list(const Operation& operation, at::TensorList list, Tensor own) const;
  std::vector<size_t> split_bytes(const Operation& operation, Tensor tensor, at::IntArrayRef splits) const;

  int rank_, size_;
};

}  // namespace sennit::pytorch
