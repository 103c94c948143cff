// The c10d backend, and the two operators through which python/sennit/torch.py reaches it.
#include <torch/library.h>

#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include "collectives.h"
#include "group.h"

namespace sennit::pytorch {
namespace {

using c10d::OpType;
using Tensors = std::vector<at::Tensor>;
using Lists = std::vector<Tensors>;

template <class T>
const T& only(const std::vector<T>& items) {
  TORCH_CHECK_VALUE(items.size() == 1, "sennit: a call has ", items.size(), " tensors or lists where it takes one.");
  return items[0];
}

// Only the root has one.
at::TensorList list_if_any(const Lists& lists) { return lists.empty() ? at::TensorList() : only(lists); }

const at::Tensor& first_of_pairs(size_t outputs, const Tensors& inputs) {
  TORCH_CHECK_VALUE(!inputs.empty() && outputs == inputs.size(), "sennit: a call has ", inputs.size(), " inputs and ",
                    outputs, " outputs. Give as many of each, and at least one.");
  return inputs[0];
}

class Backend : public c10d::Backend {
 public:
  Backend(const Meeting& meeting, bool has_gpu)
      : c10d::Backend(meeting.rank, meeting.size),
        options_(c10::make_intrusive<Options>("sennit", meeting.timeout)),
        calls_(meeting.rank, meeting.size),
        group_(make_group(meeting, has_gpu)) {
    init();
  }

  const std::string getBackendName() const override { return "sennit"; }
  c10::intrusive_ptr<Options> getBackendOptions() override { return options_; }
  void setSequenceNumberForGroup() override {}
  uint64_t getSequenceNumberForGroup() override { return collectives_; }
  bool supportsCoalescing() const override { return true; }
  void startCoalescing() override { group_->start_coalescing(); }
  WorkPointer endCoalescing() override { return group_->end_coalescing(); }
  void shutdown() override { group_->shut_down(); }
  void abort() override { group_->abort(); }

  c10d::ErrorType getError() override {
    const sennit_status status = group_->status();
    if (status == SENNIT_SUCCESS) return c10d::ErrorType::SUCCESS;
    if (status == SENNIT_ERROR_TIMEOUT) return c10d::ErrorType::TIMEOUT;
    return status == SENNIT_ERROR_REMOTE ? c10d::ErrorType::REMOTE_ERROR : c10d::ErrorType::COMM_ERROR;
  }

  WorkPointer allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override {
    const at::Tensor& tensor = only(tensors);
    return submit(OpType::ALLREDUCE, "sennit:all_reduce", tensor, options, [&](Operation& operation) {
      if (tensor.is_sparse() && tensor.is_cpu()) return calls_.sparse_sum(operation, tensor, options.reduceOp);
      Collectives::all_reduce(operation, tensor, options.reduceOp);
    });
  }

  WorkPointer allreduce_coalesced(Tensors& tensors, const c10d::AllreduceCoalescedOptions& options) override {
    const at::Tensor& first = first_of_pairs(tensors.size(), tensors);
    return submit(OpType::ALLREDUCE_COALESCED, "sennit:all_reduce", first, options, [&](Operation& operation) {
      for (const at::Tensor& tensor : tensors) Collectives::all_reduce(operation, tensor, options.reduceOp);
    });
  }

  WorkPointer reduce(Tensors& tensors, const c10d::ReduceOptions& options) override {
    return submit(OpType::REDUCE, "sennit:reduce", only(tensors), options, [&](Operation& operation) {
      calls_.reduce(operation, tensors[0], options.reduceOp, options.rootRank);
    });
  }

  WorkPointer broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) override {
    return submit(OpType::BROADCAST, "sennit:broadcast", only(tensors), options,
                  [&](Operation& operation) { calls_.broadcast(operation, tensors[0], options.rootRank); });
  }

  WorkPointer allgather(Lists& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) override {
    return submit(OpType::ALLGATHER, "sennit:all_gather", only(inputs), options,
                  [&](Operation& operation) { calls_.all_gather(operation, only(outputs), inputs[0]); });
  }

  // Newer releases give the next ones other names too, which forward to these.
  WorkPointer _allgather_base(at::Tensor& output, at::Tensor& input, const c10d::AllgatherOptions& options) override {
    return submit(OpType::_ALLGATHER_BASE, "sennit:all_gather", input, options,
                  [&](Operation& operation) { calls_.all_gather(operation, output, input); });
  }

  WorkPointer allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                              const c10d::AllgatherOptions& options) override {
    const at::Tensor& first = first_of_pairs(outputs.size(), inputs);
    return submit(OpType::COALESCED, "sennit:all_gather", first, options, [&](Operation& operation) {
      for (size_t i = 0; i < inputs.size(); ++i) calls_.all_gather(operation, outputs[i], inputs[i]);
    });
  }

  // Here the outputs are listed by rank, and then by input.
  WorkPointer allgather_coalesced(Lists& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) override {
    const at::Tensor& first = first_of_pairs(inputs.size(), inputs);
    return submit(OpType::ALLGATHER_COALESCED, "sennit:all_gather", first, options, [&](Operation& operation) {
      for (const Tensors& of_rank : outputs) first_of_pairs(of_rank.size(), inputs);
      for (size_t i = 0; i < inputs.size(); ++i) {
        Tensors column;
        for (const Tensors& of_rank : outputs) column.push_back(of_rank[i]);
        calls_.all_gather(operation, column, inputs[i]);
      }
    });
  }

  WorkPointer reduce_scatter(Tensors& outputs, Lists& inputs, const c10d::ReduceScatterOptions& options) override {
    return submit(OpType::REDUCE_SCATTER, "sennit:reduce_scatter", only(outputs), options, [&](Operation& operation) {
      calls_.reduce_scatter(operation, outputs[0], only(inputs), options.reduceOp);
    });
  }

  WorkPointer _reduce_scatter_base(at::Tensor& output, at::Tensor& input,
                                   const c10d::ReduceScatterOptions& options) override {
    return submit(OpType::_REDUCE_SCATTER_BASE, "sennit:reduce_scatter", input, options,
                  [&](Operation& operation) { calls_.reduce_scatter(operation, output, input, options.reduceOp); });
  }

  WorkPointer reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                              const c10d::ReduceScatterOptions& options) override {
    const at::Tensor& first = first_of_pairs(outputs.size(), inputs);
    return submit(OpType::COALESCED, "sennit:reduce_scatter", first, options, [&](Operation& operation) {
      for (size_t i = 0; i < inputs.size(); ++i) {
        calls_.reduce_scatter(operation, outputs[i], inputs[i], options.reduceOp);
      }
    });
  }

  WorkPointer gather(Lists& outputs, Tensors& inputs, const c10d::GatherOptions& options) override {
    return submit(OpType::GATHER, "sennit:gather", only(inputs), options, [&](Operation& operation) {
      calls_.gather(operation, list_if_any(outputs), inputs[0], options.rootRank);
    });
  }

#ifdef __clang__
#pragma clang diagnostic ignored "-Winconsistent-missing-override"
#endif
  // NOLINTNEXTLINE(modernize-use-override): older releases do not have it.
  WorkPointer gather_single(at::Tensor& output, at::Tensor& input, const c10d::GatherOptions& options) {
    return submit(OpType::GATHER, "sennit:gather", input, options,
                  [&](Operation& operation) { calls_.gather(operation, output, input, options.rootRank); });
  }

  WorkPointer scatter(Tensors& outputs, Lists& inputs, const c10d::ScatterOptions& options) override {
    return submit(OpType::SCATTER, "sennit:scatter", only(outputs), options, [&](Operation& operation) {
      calls_.scatter(operation, outputs[0], list_if_any(inputs), options.rootRank);
    });
  }

  WorkPointer alltoall_base(at::Tensor& output, at::Tensor& input, std::vector<int64_t>& output_splits,
                            std::vector<int64_t>& input_splits, const c10d::AllToAllOptions& options) override {
    return submit(OpType::ALLTOALL_BASE, "sennit:all_to_all", input, options, [&](Operation& operation) {
      calls_.all_to_all(operation, output, input, output_splits, input_splits);
    });
  }

  WorkPointer alltoall(Tensors& outputs, Tensors& inputs, const c10d::AllToAllOptions& options) override {
    return submit(OpType::ALLTOALL, "sennit:all_to_all", first_of_pairs(outputs.size(), inputs), options,
                  [&](Operation& operation) { calls_.all_to_all(operation, outputs, inputs); });
  }

  WorkPointer barrier(const c10d::BarrierOptions& options) override {
    ++collectives_;
    return group_->barrier(options.asyncOp, options.timeout);
  }

  WorkPointer send(Tensors& tensors, int peer, int tag) override {
    return guarded([&] {
      const Operation operation(OpType::SEND, "sennit:send", only(tensors).device());
      return group_->send(operation, tensors[0], calls_.checked_rank(operation, peer), tag);
    });
  }

  WorkPointer recv(Tensors& tensors, int peer, int tag) override {
    return guarded([&] {
      const Operation operation(OpType::RECV, "sennit:recv", only(tensors).device());
      return group_->receive(operation, tensors[0], calls_.checked_rank(operation, peer), tag);
    });
  }

  WorkPointer recvAnysource(Tensors&, int) override {
    C10_THROW_ERROR(NotImplementedError, "sennit:recv: there is no receiving from any rank. Name the source.");
  }

 private:
  // PyTorch does not end a coalescing in which a call throws, and later calls must not vanish into it.
  template <class Call>
  WorkPointer guarded(Call call) {
    try {
      return call();
    } catch (...) {
      group_->cancel_coalescing();
      throw;
    }
  }

  template <class CallOptions>
  WorkPointer submit(OpType type, const char* title, const at::Tensor& sample, const CallOptions& options,
                     c10::function_ref<void(Operation&)> describe) {
    return guarded([&] {
      Operation operation(type, title, sample.device());
      describe(operation);
      ++collectives_;
      return group_->submit(std::move(operation), options.asyncOp, options.timeout);
    });
  }

  c10::intrusive_ptr<Options> options_;
  Collectives calls_;
  std::shared_ptr<Group> group_;
  std::atomic<uint64_t> collectives_{0};
};

// Python takes the backend out of `carrier`. A binding of our own would need Python's headers and torch's pybind11.
void create(const c10::intrusive_ptr<c10d::ProcessGroup>& carrier, int64_t rank, int64_t size, std::string name,
            int64_t timeout_ms, bool has_gpu) {
  const Meeting meeting{carrier->getStore(), std::move(name), std::chrono::milliseconds(timeout_ms),
                        static_cast<int>(rank), static_cast<int>(size)};
  carrier->setBackend(at::kCPU, c10d::ProcessGroup::BackendType::CUSTOM,
                      c10::make_intrusive<Backend>(meeting, has_gpu));
}

}  // namespace
}  // namespace sennit::pytorch

TORCH_LIBRARY(sennit, library) {
  library.def("create", &sennit::pytorch::create);
  library.def("end_all", &sennit::pytorch::Group::end_all);
}
