#include "collectives.h"

#include <numeric>

#include "reduction.h"

namespace sennit::pytorch {
namespace {

// Collectives that only copy move bytes, and so take every dtype.
constexpr sennit_datatype kBytes = SENNIT_UINT8;

void* address(const at::Tensor& tensor) { return tensor.defined() ? tensor.data_ptr() : nullptr; }
// Unlike `address`, it leaves a copy-on-write tensor shared.
const void* source(const at::Tensor& tensor) { return tensor.defined() ? tensor.const_data_ptr() : nullptr; }

void check_dtypes(const Operation& operation, const at::Tensor& a, const at::Tensor& b) {
  TORCH_CHECK_TYPE(a.scalar_type() == b.scalar_type(), operation.title(), ": tensors are ", a.scalar_type(), " and ",
                   b.scalar_type(), ". Give them one dtype.");
}

// Ranks may differ in the first dimension.
at::Tensor gather_rows(const at::Tensor& rows, const std::vector<int64_t>& counts, sennit_comm comm) {
  std::vector<int64_t> shape = rows.sizes().vec();
  shape[0] = std::accumulate(counts.begin(), counts.end(), int64_t{0});
  const size_t row_bytes = c10::multiply_integers(rows.sizes().slice(1)) * rows.element_size();
  std::vector<size_t> bytes(counts.begin(), counts.end());
  for (size_t& block : bytes) block *= row_bytes;
  at::Tensor all = at::empty(shape, rows.options());
  check(sennit_all_gather_v(source(rows.contiguous()), address(all), bytes.data(), nullptr, kBytes, comm,
                            SENNIT_BLOCKING));
  return all;
}

}  // namespace

int Collectives::checked_rank(const Operation& operation, int64_t rank) const {
  TORCH_CHECK_VALUE(rank >= 0 && rank < size_, operation.title(), ": the group has no rank ", rank, ". Give 0 to ",
                    size_ - 1, ".");
  return static_cast<int>(rank);
}

void Collectives::check_blocks(const Operation& operation, Tensor whole, Tensor block) const {
  check_dtypes(operation, whole, block);
  TORCH_CHECK_VALUE(whole.numel() == block.numel() * size_, operation.title(), ": the whole has ", whole.numel(),
                    " elements. It needs ", block.numel(), " for each of ", size_, " ranks.");
}

void Collectives::check_list(const Operation& operation, at::TensorList list, Tensor own) const {
  TORCH_CHECK_VALUE(std::ssize(list) == size_, operation.title(), ": a list has ", list.size(),
                    " tensors. It needs one for each of ", size_, " ranks.");
  check_dtypes(operation, list[rank_], own);
  TORCH_CHECK_VALUE(list[rank_].numel() == own.numel(), operation.title(), ": this rank's tensor in the list has ",
                    list[rank_].numel(), " elements. It needs ", own.numel(), ".");
}

std::vector<size_t> Collectives::split_bytes(const Operation& operation, Tensor tensor, at::IntArrayRef splits) const {
  const int64_t rows = tensor.dim() == 0 ? 1 : tensor.size(0);
  const std::vector<int64_t> counts = splits.empty() ? std::vector<int64_t>(size_, rows / size_) : splits.vec();
  const auto fits = [&](int64_t count) { return count >= 0 && count <= rows; };
  TORCH_CHECK_VALUE(std::ssize(counts) == size_ && std::all_of(counts.begin(), counts.end(), fits) &&
                        std::accumulate(counts.begin(), counts.end(), int64_t{0}) == rows,
                    operation.title(), ": ", rows, " rows cannot be split as ", at::IntArrayRef(counts),
                    ". Give a size for each of ", size_, " ranks, and let them add up.");
  std::vector<size_t> bytes(counts.begin(), counts.end());
  for (size_t& block : bytes) block *= rows == 0 ? 0 : tensor.nbytes() / rows;
  return bytes;
}

void Collectives::all_reduce(Operation& operation, Tensor tensor, Op op) {
  operation.add([how = Reduction(operation, tensor, op), data = operation.in_place(tensor)](auto comm, auto stream) {
    how.apply(comm, [&](sennit_op fold) {
      return sennit_all_reduce(address(data), address(data), how.count(data.numel()), how.type(), fold, comm, stream);
    });
  });
}

void Collectives::sparse_sum(Operation& operation, Tensor tensor, Op op) const {
  TORCH_CHECK_VALUE(op.op_ == c10d::ReduceOp::SUM, operation.title(), ": sparse tensors can only be summed.");
  operation.add_result(tensor);
  operation.add([tensor, size = size_](auto comm, auto stream) {
    const at::AutoDispatchBelowADInplaceOrView unseen;
    const at::Tensor own = tensor.coalesce();
    const int64_t count = own._nnz();
    std::vector<int64_t> counts(size);
    check(sennit_all_gather(&count, counts.data(), 1, SENNIT_INT64, comm, stream));
    const at::Tensor indices = gather_rows(own._indices().t(), counts, comm).t();
    const at::Tensor values = gather_rows(own._values(), counts, comm);
    // Ranks that disagree on the shape must not yield indices beyond it.
    at::_validate_sparse_coo_tensor_args(indices, values, tensor.sizes());
    tensor.copy_(at::_sparse_coo_tensor_unsafe(indices, values, tensor.sizes(), tensor.options()).coalesce());
  });
}

void Collectives::reduce(Operation& operation, Tensor tensor, Op op, int64_t root) const {
  const int to = checked_rank(operation, root);
  if (to != rank_) operation.add_result(tensor);
  const at::Tensor data = to == rank_ ? operation.in_place(tensor) : operation.input(tensor);
  operation.add([how = Reduction(operation, tensor, op), data, to](auto comm, auto stream) {
    how.apply(comm, [&](sennit_op fold) {
      return sennit_reduce(address(data), address(data), how.count(data.numel()), how.type(), fold, to, comm, stream);
    });
  });
}

void Collectives::broadcast(Operation& operation, Tensor tensor, int64_t root) const {
  const int from = checked_rank(operation, root);
  if (from == rank_) operation.add_result(tensor);
  operation.add(
      [data = from == rank_ ? operation.input(tensor) : operation.output(tensor), from](auto comm, auto stream) {
        check(sennit_broadcast(address(data), address(data), data.nbytes(), kBytes, from, comm, stream));
      });
}

void Collectives::all_gather(Operation& operation, Tensor output, Tensor input) const {
  check_blocks(operation, output, input);
  operation.add([in = operation.input(input), out = operation.output(output)](auto comm, auto stream) {
    check(sennit_all_gather(source(in), address(out), in.nbytes(), kBytes, comm, stream));
  });
}

void Collectives::all_gather(Operation& operation, at::TensorList outputs, Tensor input) const {
  check_list(operation, outputs, input);
  operation.add([in = operation.input(input), out = operation.outputs(outputs)](auto comm, auto stream) {
    check(out.is_even
              ? sennit_all_gather(source(in), address(out.flat), in.nbytes(), kBytes, comm, stream)
              : sennit_all_gather_v(source(in), address(out.flat), out.bytes.data(), nullptr, kBytes, comm, stream));
  });
}

void Collectives::reduce_scatter(Operation& operation, Tensor output, Tensor input, Op op) const {
  check_blocks(operation, input, output);
  const Reduction how(operation, input, op);
  operation.add([how, in = operation.input(input), out = operation.output(output)](auto comm, auto stream) {
    how.apply(comm, [&](sennit_op fold) {
      return sennit_reduce_scatter(source(in), address(out), how.count(out.numel()), how.type(), fold, comm, stream);
    });
  });
}

void Collectives::reduce_scatter(Operation& operation, Tensor output, at::TensorList inputs, Op op) const {
  check_list(operation, inputs, output);
  const Reduction how(operation, output, op);
  Packed in = operation.inputs(inputs);
  if (in.is_even) return reduce_scatter(operation, output, in.flat, op);
  for (size_t& count : in.counts) count = how.count(count);
  operation.add([how, in, out = operation.output(output)](auto comm, auto stream) {
    how.apply(comm, [&](sennit_op fold) {
      return sennit_reduce_scatter_v(source(in.flat), in.counts.data(), nullptr, address(out), how.type(), fold, comm,
                                     stream);
    });
  });
}

void Collectives::gather(Operation& operation, Tensor output, Tensor input, int64_t root) const {
  const int to = checked_rank(operation, root);
  if (to == rank_) check_blocks(operation, output, input);
  const at::Tensor out = to == rank_ ? operation.output(output) : at::Tensor();
  operation.add([in = operation.input(input), out, to](auto comm, auto stream) {
    check(sennit_gather(source(in), address(out), in.nbytes(), kBytes, to, comm, stream));
  });
}

void Collectives::gather(Operation& operation, at::TensorList outputs, Tensor input, int64_t root) const {
  const int to = checked_rank(operation, root);
  if (to == rank_) check_list(operation, outputs, input);
  const Packed out = to == rank_ ? operation.outputs(outputs) : Packed();
  operation.add([in = operation.input(input), out, to](auto comm, auto stream) {
    check(sennit_gather_v(source(in), in.nbytes(), address(out.flat), out.bytes.data(), nullptr, kBytes, to, comm,
                          stream));
  });
}

void Collectives::scatter(Operation& operation, Tensor output, at::TensorList inputs, int64_t root) const {
  const int from = checked_rank(operation, root);
  if (from == rank_) check_list(operation, inputs, output);
  const Packed in = from == rank_ ? operation.inputs(inputs) : Packed();
  operation.add([in, out = operation.output(output), from](auto comm, auto stream) {
    check(sennit_scatter_v(source(in.flat), in.bytes.data(), nullptr, address(out), out.nbytes(), kBytes, from, comm,
                           stream));
  });
}

// Always the uneven form, since a rank cannot tell whether the others' splits are even too.
void Collectives::all_to_all(Operation& operation, Tensor output, Tensor input, at::IntArrayRef output_splits,
                             at::IntArrayRef input_splits) const {
  check_dtypes(operation, output, input);
  operation.add([in = operation.input(input), sent = split_bytes(operation, input, input_splits),
                 out = operation.output(output),
                 received = split_bytes(operation, output, output_splits)](auto comm, auto stream) {
    check(sennit_all_to_all_v(source(in), sent.data(), nullptr, address(out), received.data(), nullptr, kBytes, comm,
                              stream));
  });
}

void Collectives::all_to_all(Operation& operation, at::TensorList outputs, at::TensorList inputs) const {
  TORCH_CHECK_VALUE(std::ssize(inputs) == size_, operation.title(), ": there are ", inputs.size(),
                    " inputs. Give one for each of ", size_, " ranks.");
  check_list(operation, outputs, inputs[rank_]);
  operation.add([in = operation.inputs(inputs), out = operation.outputs(outputs)](auto comm, auto stream) {
    check(sennit_all_to_all_v(source(in.flat), in.bytes.data(), nullptr, address(out.flat), out.bytes.data(), nullptr,
                              kBytes, comm, stream));
  });
}

}  // namespace sennit::pytorch
