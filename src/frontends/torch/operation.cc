#include "operation.h"

#include "comm.h"

namespace sennit::pytorch {
namespace {

// As with any backend, autograd does not see the write, and so it may go to a parameter or an inference tensor.
void copy_unseen(const at::Tensor& to, const at::Tensor& from) {
  const at::AutoDispatchBelowADInplaceOrView unseen;
  to.copy_(from);
}

template <class T>
void append(std::vector<T>& to, std::vector<T>& from) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

}  // namespace

void Operation::admit(const at::Tensor& tensor) const {
  TORCH_CHECK_VALUE(tensor.layout() == at::kStrided, title_, ": a tensor is ", tensor.layout(), ". Call to_dense().");
  TORCH_CHECK_VALUE(tensor.device() == device_, title_, ": tensors are on ", device_, " and on ", tensor.device(),
                    ". Move them to one device.");
}

at::Tensor Operation::stage(const at::Tensor& tensor, bool is_read, bool is_written) {
  admit(tensor);
  buffers_.push_back(tensor);
  if (is_written) add_result(tensor);
  if (tensor.is_contiguous() && !tensor.is_conj() && !tensor.is_neg()) return tensor;
  at::Tensor dense = at::empty(tensor.sizes(), tensor.options());
  buffers_.push_back(dense);
  if (is_read) copy_unseen(dense, tensor);
  if (is_written) copies_back_.push_back({tensor, dense});
  return dense;
}

Packed Operation::pack(at::TensorList tensors, bool is_written) {
  Packed packed;
  int64_t total = 0;
  for (const at::Tensor& tensor : tensors) {
    admit(tensor);
    TORCH_CHECK_VALUE(tensor.scalar_type() == tensors[0].scalar_type(), title_, ": a list holds ",
                      tensors[0].scalar_type(), " and ", tensor.scalar_type(), ". Give its tensors one dtype.");
    packed.counts.push_back(tensor.numel());
    packed.bytes.push_back(tensor.nbytes());
    packed.is_even &= tensor.numel() == tensors[0].numel();
    total += tensor.numel();
  }
  packed.flat = buffers_.emplace_back(at::empty({total}, tensors[0].options()));
  int64_t offset = 0;
  for (const at::Tensor& tensor : tensors) {
    const at::Tensor part = packed.flat.narrow(0, offset, tensor.numel()).view(tensor.sizes());
    offset += tensor.numel();
    if (is_written) {
      buffers_.push_back(tensor);
      add_result(tensor);
      copies_back_.push_back({tensor, part});
    } else {
      copy_unseen(part, tensor);
    }
  }
  return packed;
}

void Operation::absorb(Operation other) {
  TORCH_CHECK_VALUE(other.device_ == device_, title_, ": calls are on ", device_, " and on ", other.device_,
                    ". Coalesce only those of one device.");
  append(calls_, other.calls_);
  append(copies_back_, other.copies_back_);
  append(results_, other.results_);
  append(buffers_, other.buffers_);
}

void Operation::run(sennit_comm comm, sennit_stream stream) const {
  // A lone call is quicker outside a group.
  const bool grouped = calls_.size() > 1;
  if (grouped) check(sennit_group_start());
  try {
    for (const Call& call : calls_) call(comm, stream);
  } catch (...) {
    if (grouped) sennit_group_clear();
    if (grouped) sennit_group_end();
    throw;
  }
  if (grouped) check(sennit_group_end());
  for (const Copy& copy : copies_back_) copy_unseen(copy.to, copy.from);
}

}  // namespace sennit::pytorch
