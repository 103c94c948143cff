// Gloo over loopback TCP, as PyTorch uses it between the processes of one machine.
#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/alltoall.h>
#include <gloo/broadcast.h>
#include <gloo/config.h>
#include <gloo/math.h>
#include <gloo/reduce.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>

#include "contender.h"

namespace compare {
namespace {

class Gloo : public Contender {
 public:
  explicit Gloo(const Job& job) : context_(std::make_shared<gloo::rendezvous::Context>(job.rank, job.ranks)) {
    auto device = gloo::transport::tcp::CreateDevice("127.0.0.1");
    gloo::rendezvous::FileStore store(job.folder);
    context_->connectFullMesh(store, device);
  }

  // Its interface of functions has no reduce-scatter, and no all-to-all in place.
  bool prepare(const Call& call) override {
    return call.type == Type::kFloat32 && call.collective != Collective::kReduceScatter &&
           !(call.in_place && call.collective == Collective::kAllToAll);
  }

  void run(const Call& call, int root) override {
    constexpr void (*kSum)(void*, const void*, const void*, size_t) = gloo::sum<float>;
    if (call.collective == Collective::kAllReduce) {
      auto options = options_for<gloo::AllreduceOptions>(call, call.in_place ? 0 : call.count);
      options.setReduceFunction(kSum);
      gloo::allreduce(options);
    } else if (call.collective == Collective::kAllGather) {
      auto options = options_for<gloo::AllgatherOptions>(call, call.in_place ? 0 : call.share);
      gloo::allgather(options);
    } else if (call.collective == Collective::kBroadcast) {
      auto options = options_for<gloo::BroadcastOptions>(call, 0);
      options.setRoot(root);
      gloo::broadcast(options);
    } else if (call.collective == Collective::kReduce) {
      auto options = options_for<gloo::ReduceOptions>(call, call.in_place && context_->rank == root ? 0 : call.count);
      options.setRoot(root);
      options.setReduceFunction(kSum);
      gloo::reduce(options);
    } else {
      auto options = options_for<gloo::AlltoallOptions>(call, call.count);
      gloo::alltoall(options);
    }
  }

  // Its calls take long enough.
  int calls_in_a_row() const override { return 4; }

  std::string version() const override {
    return std::to_string(GLOO_VERSION_MAJOR) + "." + std::to_string(GLOO_VERSION_MINOR);
  }

 private:
  template <class Options>
  Options options_for(const Call& call, size_t input_count) const {
    Options options(context_);
    if (input_count != 0) options.setInput(reinterpret_cast<float*>(call.input), input_count);
    options.setOutput(reinterpret_cast<float*>(call.output), call.count);
    return options;
  }

  std::shared_ptr<gloo::rendezvous::Context> context_;
};

}  // namespace

std::unique_ptr<Contender> make_contender(const std::string& /*name*/, const Job& job) {
  return std::make_unique<Gloo>(job);
}

}  // namespace compare
