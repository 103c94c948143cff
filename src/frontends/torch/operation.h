// One call of PyTorch's, as calls of Sennit's on dense memory.
#pragma once

#include <ATen/ATen.h>
#include <sennit/sennit.h>

#include <functional>
#include <torch/csrc/distributed/c10d/Work.hpp>
#include <vector>

namespace sennit::pytorch {

// Tensors laid end to end.
struct Packed {
  at::Tensor flat;
  std::vector<size_t> counts;  // of elements
  std::vector<size_t> bytes;
  bool is_even = true;
};

class Operation {
 public:
  using Call = std::function<void(sennit_comm, sennit_stream)>;

  // `title` names it in profiles and messages. All its tensors must be on `device`.
  Operation(c10d::OpType type, const char* title, at::Device device) : type_(type), title_(title), device_(device) {}

  // Each gives a dense tensor: the same one if it can, else a copy, which is filled now and copied back at the end.
  at::Tensor input(const at::Tensor& tensor) { return stage(tensor, true, false); }
  at::Tensor output(const at::Tensor& tensor) { return stage(tensor, false, true); }
  at::Tensor in_place(const at::Tensor& tensor) { return stage(tensor, true, true); }
  Packed inputs(at::TensorList tensors) { return pack(tensors, false); }
  Packed outputs(at::TensorList tensors) { return pack(tensors, true); }

  void add(Call call) { calls_.push_back(std::move(call)); }
  void add_result(const at::Tensor& tensor) { results_.push_back(tensor); }
  void absorb(Operation other);

  // Several calls run as one group.
  void run(sennit_comm comm, sennit_stream stream) const;

  c10d::OpType type() const { return type_; }
  const char* title() const { return title_; }
  at::Device device() const { return device_; }
  const std::vector<at::Tensor>& results() const { return results_; }
  // All that `run` touches.
  const std::vector<at::Tensor>& buffers() const { return buffers_; }

 private:
  struct Copy {
    at::Tensor to, from;
  };

  void admit(const at::Tensor& tensor) const;
  at::Tensor stage(const at::Tensor& tensor, bool is_read, bool is_written);
  Packed pack(at::TensorList tensors, bool is_written);

  c10d::OpType type_;
  const char* title_;
  at::Device device_;
  std::vector<Call> calls_;
  std::vector<Copy> copies_back_;
  std::vector<at::Tensor> results_, buffers_;
};

}  // namespace sennit::pytorch
