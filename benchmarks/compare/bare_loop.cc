// The least that an all-reduce of two ranks can do, with no library and no checks. Both see each other's buffers, and
// each sums one half into both outputs. Below a cache line they only exchange a flag.
#include <mpi.h>

#include <atomic>
#include <cstdint>
#include <map>

#include "contender.h"

namespace compare {
namespace {

// A line that is being polled is slow to write, so several take turns.
struct Flags {
  static constexpr uint64_t kCount = 4;
  struct alignas(128) {
    std::atomic<uint64_t> calls;
  } lines[kCount];
};

void add(const float* __restrict left, const float* __restrict right, float* __restrict own, float* __restrict other,
         size_t count) {
  for (size_t i = 0; i < count; ++i) other[i] = own[i] = left[i] + right[i];
}

class BareLoop : public Contender {
 public:
  explicit BareLoop(const Job& job) : job_(job) {
    std::byte* flags = share(sizeof(Flags));
    own_flags_ = new (flags) Flags{};
    other_flags_ = counterpart<Flags>(flags);
    MPI_Barrier(MPI_COMM_WORLD);
  }

  bool prepare(const Call& call) override {
    other_input_ = counterpart<float>(call.input);
    other_output_ = counterpart<float>(call.output);
    return job_.ranks == 2 && call.collective == Collective::kAllReduce && call.type == Type::kFloat32 &&
           !call.in_place;
  }

  void run(const Call& call, int /*root*/) override {
    if (has_result(call)) {
      const size_t at = job_.rank * call.share;
      add(reinterpret_cast<float*>(call.input) + at, other_input_ + at, reinterpret_cast<float*>(call.output) + at,
          other_output_ + at, call.share);
    }
    const uint64_t calls = ++calls_;
    own_flags_->lines[calls % Flags::kCount].calls.store(calls, std::memory_order_release);
    const std::atomic<uint64_t>& others = other_flags_->lines[calls % Flags::kCount].calls;
    while (others.load(std::memory_order_acquire) < calls) {
    }
  }

  std::byte* allocate(size_t bytes) override { return share(bytes); }
  void release(std::byte* buffer) override { MPI_Win_free(&shared_.extract(buffer).mapped().window); }
  bool has_result(const Call& call) const override { return call.count * sizeof(float) >= 64; }
  std::string version() const override { return "-"; }

 private:
  struct Shared {
    MPI_Win window;
    void* others;
  };

  std::byte* share(size_t bytes) {
    constexpr size_t kPage = 4096;
    const auto aligned = [](std::byte* start) { return start + -reinterpret_cast<uintptr_t>(start) % kPage; };
    std::byte *own = nullptr, *others = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Aint size = 0;
    int unit = 0;
    MPI_Win_allocate_shared(static_cast<MPI_Aint>(bytes + kPage), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
    MPI_Win_shared_query(window, (job_.rank + 1) % job_.ranks, &size, &unit, &others);
    shared_[aligned(own)] = {window, aligned(others)};
    return aligned(own);
  }

  template <class T>
  T* counterpart(std::byte* own) const {
    return static_cast<T*>(shared_.at(own).others);
  }

  Job job_;
  std::map<std::byte*, Shared> shared_;
  Flags* own_flags_;
  const Flags* other_flags_;
  float* other_input_ = nullptr;
  float* other_output_ = nullptr;
  uint64_t calls_ = 0;
};

}  // namespace

std::unique_ptr<Contender> make_contender(const std::string& /*name*/, const Job& job) {
  return std::make_unique<BareLoop>(job);
}

}  // namespace compare
