#include "rig.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace sennit::benchmark {
namespace {

// A prime, so that data misplaced by a chunk does not match. The host holds only a whole number of periods.
constexpr size_t kPeriod = 4093;
constexpr size_t kPieceCount = 256 * kPeriod;

// Small whole numbers, whose sums are exact in any order.
float value_at(size_t rank, size_t position) { return static_cast<float>((position * (rank + 1) + rank) % kPeriod); }

// The start of the sum of the inputs of ranks `first` to `end`, excluded.
std::vector<float> piece_of_sum(size_t first, size_t end, size_t count) {
  std::vector<float> piece(std::min(count, kPieceCount));
  for (size_t i = 0; i < std::min(count, kPeriod); ++i) {
    for (size_t rank = first; rank < end; ++rank) piece[i] += value_at(rank, i);
  }
  for (size_t i = kPeriod; i < piece.size(); ++i) piece[i] = piece[i - kPeriod];
  return piece;
}

void copy_now(const Rig::Gpu& gpu, float* to, const float* from, size_t count) {
  check(cudaSetDevice(gpu.device));
  check(cudaMemcpyAsync(to, from, count * sizeof(float), cudaMemcpyDefault, gpu.stream));
  check(cudaStreamSynchronize(gpu.stream));
}

}  // namespace

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(result));
}

void check_sennit(sennit_status status) {
  if (status != SENNIT_SUCCESS) throw std::runtime_error(sennit_last_error());
}

Rig::Rig(int gpus, int ranks_on_each, size_t most_bytes) : ranks_on_each_(ranks_on_each) {
  const auto allocate = [&] {
    void* memory = nullptr;
    check(cudaMalloc(&memory, ranks_on_each_ * most_bytes));
    owned_.emplace_back(memory, cudaFree);
    return static_cast<float*>(memory);
  };
  for (int device = 0; device < gpus; ++device) {
    check(cudaSetDevice(device));
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    owned_.emplace_back(stream, cudaStreamDestroy);
    gpus_.push_back({device, stream, allocate(), allocate()});
  }

  std::vector<sennit_comm> comms(gpus * ranks_on_each_);
  check_sennit(sennit_comm_init_all(comms.data(), static_cast<int>(comms.size()), nullptr));
  check_sennit(sennit_group_start());
  for (size_t rank = 0; rank < comms.size(); ++rank) {
    owned_.emplace(owned_.begin(), comms[rank], sennit_comm_destroy);
    ranks_.push_back({nullptr, nullptr, gpu_of(rank).stream, comms[rank]});
    check_sennit(sennit_comm_attach_cuda(comms[rank], gpu_of(rank).device));
  }
  check_sennit(sennit_group_end());
}

void Rig::resize(size_t bytes) {
  count_ = bytes / sizeof(float);
  for (size_t rank = 0; rank < ranks_.size(); ++rank) {
    const Gpu& gpu = gpu_of(rank);
    const size_t offset = rank % ranks_on_each_ * count_;
    ranks_[rank].input = gpu.inputs + offset;
    ranks_[rank].output = gpu.outputs + offset;
    const std::vector<float> piece = piece_of_sum(rank, rank + 1, count_);
    for (size_t at = 0; at < count_; at += piece.size()) {
      copy_now(gpu, gpu.inputs + offset + at, piece.data(), std::min(piece.size(), count_ - at));
    }
  }
}

void Rig::all_reduce() const {
  check_sennit(sennit_group_start());
  for (const Rank& rank : ranks_) {
    check_sennit(sennit_all_reduce(rank.input, rank.output, count_, SENNIT_FLOAT32, SENNIT_SUM, rank.comm,
                                   sennit_cuda_stream(rank.stream)));
  }
  check_sennit(sennit_group_end());
}

void Rig::synchronize() const {
  for (const Gpu& gpu : gpus_) check(cudaStreamSynchronize(gpu.stream));
}

void Rig::require_success() const {
  for (const Rank& rank : ranks_) check_sennit(sennit_comm_status(rank.comm));
}

size_t Rig::count_wrong(const std::function<void()>& sum) const {
  for (const Gpu& gpu : gpus_) {
    check(cudaSetDevice(gpu.device));
    check(cudaMemsetAsync(gpu.outputs, 0xff, ranks_on_each_ * count_ * sizeof(float), gpu.stream));  // NaN
  }
  synchronize();
  sum();
  synchronize();
  require_success();

  const std::vector<float> expected = piece_of_sum(0, ranks_.size(), count_);
  std::vector<float> actual(expected.size());
  size_t wrong = 0;
  for (size_t rank = 0; rank < ranks_.size(); ++rank) {
    for (size_t at = 0; at < count_; at += expected.size()) {
      const size_t count = std::min(expected.size(), count_ - at);
      copy_now(gpu_of(rank), actual.data(), ranks_[rank].output + at, count);
      for (size_t i = 0; i < count; ++i) wrong += actual[i] != expected[i];
    }
  }
  return wrong;
}

size_t largest_that_fits(const std::vector<size_t>& sizes, int gpus, int ranks_on_each) {
  size_t room = SIZE_MAX;
  for (int device = 0; device < gpus; ++device) {
    size_t free = 0;
    size_t total = 0;
    check(cudaSetDevice(device));
    check(cudaMemGetInfo(&free, &total));
    room = std::min(room, free / 4 / ranks_on_each);
  }
  const auto first_too_large = std::upper_bound(sizes.begin(), sizes.end(), room);
  if (first_too_large == sizes.begin()) throw std::runtime_error("the GPU's memory is full. End its other programs.");
  return first_too_large[-1];
}

}  // namespace sennit::benchmark
