#include "cuda/support/gpu.h"

#include <bit>
#include <cstdlib>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string_view>

namespace sennit::test {
namespace {

class Pool {
 public:
  std::shared_ptr<std::byte> take(int device, size_t bytes) {
    const Key key = {device, std::bit_ceil(std::max<size_t>(bytes, 1024))};
    void* block = reuse(key);
    if (block == nullptr) CUDA(cudaMalloc(&block, key.second));
    const auto give_back = [this, key](std::byte* used) {
      const std::lock_guard lock(mutex_);
      unused_.emplace(key, used);
    };
    return {static_cast<std::byte*>(block), give_back};
  }

 private:
  using Key = std::pair<int, size_t>;

  void* reuse(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto node = unused_.extract(key);
    return node ? node.mapped() : nullptr;
  }

  std::mutex mutex_;
  std::multimap<Key, void*> unused_;
};

}  // namespace

void check_cuda(cudaError_t result, const char* call) {
  if (result != cudaSuccess) throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(result));
}

Gpu::Gpu(int device) : ordinal(device) { native(0); }

Gpu::~Gpu() {
  for (cudaStream_t stream : streams_) {
    if (stream != nullptr) cudaStreamDestroy(stream);
  }
}

std::shared_ptr<std::byte> Gpu::allocate(size_t bytes, Memory) {
  static Pool pool;
  CUDA(cudaSetDevice(ordinal));
  return pool.take(ordinal, bytes);
}

void Gpu::upload(std::byte* to, const std::byte* from, size_t bytes) { copy(to, from, bytes); }
void Gpu::download(std::byte* to, const std::byte* from, size_t bytes) { copy(to, from, bytes); }

void Gpu::copy(void* to, const void* from, size_t bytes) {
  CUDA(cudaSetDevice(ordinal));
  CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, streams_[0]));
  CUDA(cudaStreamSynchronize(streams_[0]));
}

cudaStream_t Gpu::native(int index) {
  cudaStream_t& stream = streams_.at(index);
  if (stream == nullptr) {
    CUDA(cudaSetDevice(ordinal));
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  }
  return stream;
}

sennit_status Gpu::synchronize() {
  for (cudaStream_t stream : streams_) {
    const cudaError_t result = stream != nullptr ? cudaStreamSynchronize(stream) : cudaSuccess;
    if (result == cudaSuccess) continue;
    ADD_FAILURE() << "a kernel faulted: " << cudaGetErrorString(result);  // no exception, which would lose the traces
    return SENNIT_ERROR_DEVICE;
  }
  for (sennit_comm comm : watched_) {
    if (const sennit_status status = sennit_comm_status(comm); status != SENNIT_SUCCESS) return status;
  }
  return SENNIT_SUCCESS;
}

bool Gpu::shares_windows() const {
  const char* p2p = std::getenv("SENNIT_CUDA_P2P");
  if (p2p != nullptr && std::string_view(p2p) == "0") return false;
  int count = 0;
  CUDA(cudaGetDeviceCount(&count));
  for (int other = 0; other < count; ++other) {
    int reaches = 1;
    if (other != ordinal) CUDA(cudaDeviceCanAccessPeer(&reaches, other, ordinal));
    if (reaches == 0) return false;
  }
  return true;
}

std::unique_ptr<Device> make_device() { return std::make_unique<Gpu>(); }

}  // namespace sennit::test
