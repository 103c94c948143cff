#include "kernels.h"

namespace gpusim::test {
namespace {

__device__ int step = 5;
__device__ int total;

__device__ void store_flag(int* flag, int value, Ordering release) {
  if (release == Ordering::kSystem) {
    asm volatile("st.release.sys.b32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
  } else if (release == Ordering::kDevice) {
    asm volatile("st.release.gpu.b32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
  } else {
    asm volatile("st.relaxed.sys.b32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
  }
}

__device__ void await_at_least(const int* flag, int least, Ordering acquire) {
  for (int value = least - 1; value < least;) {  // NOLINT(bugprone-infinite-loop): the loads set it
    if (acquire == Ordering::kSystem) {
      asm volatile("ld.acquire.sys.b32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
    } else if (acquire == Ordering::kDevice) {
      asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
    } else {
      asm volatile("ld.relaxed.sys.b32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
    }
  }
}

__global__ void append(int* word, int digit) { *word = *word * 10 + digit; }
__global__ void await(const int* flag) { await_at_least(flag, 1, Ordering::kSystem); }
__global__ void raise(int* flag) { store_flag(flag, 1, Ordering::kSystem); }
__global__ void copy(int* to, const int* from) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void copy_wide(int4* to, const int4* from) { *to = *from; }
__global__ void increment(int* word) { atomicAdd_system(word, 1); }
__global__ void tally(int* word) { atomicAdd(word, 1); }
__global__ void accumulate() { total += step; }

__global__ void architecture(int* word) {
#ifdef __CUDA_ARCH__
  *word = __CUDA_ARCH__;
#endif
}

__global__ void send(Mailbox* mailbox, Ordering release) {
  for (int round = 1; round <= Mailbox::kRounds; ++round) {
    for (int& word : mailbox->words) word = round;
    store_flag(&mailbox->sent, round, release);
    await_at_least(&mailbox->acknowledged, round, Ordering::kSystem);
  }
}

__global__ void receive(Mailbox* mailbox, Ordering acquire) {
  int wrong = 0;
  for (int round = 1; round <= Mailbox::kRounds; ++round) {
    await_at_least(&mailbox->sent, round, acquire);
    for (const int word : mailbox->words) wrong += word != round;
    store_flag(&mailbox->acknowledged, round, Ordering::kSystem);
  }
  mailbox->wrong_words = wrong;
}

__global__ void reverse(int* words, bool synchronizes) {
  __shared__ int passed[kReversed];
  passed[threadIdx.x] = static_cast<int>(threadIdx.x);
  if (synchronizes) __syncthreads();
  words[threadIdx.x] = passed[kReversed - 1 - threadIdx.x];
}

__global__ void __launch_bounds__(512) meet(int* arrived) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    await_at_least(arrived, static_cast<int>(gridDim.x), Ordering::kDevice);
  }
  __syncthreads();
}

template <class... Kernels>
void load(Kernels*... kernels) {
  cudaFuncAttributes attributes;
  (cudaFuncGetAttributes(&attributes, kernels), ...);
}

}  // namespace

void load_kernels() {
  load(append, await, raise, copy, copy_wide, increment, tally, accumulate, architecture, send, receive, reverse, meet);
}

void append_digit(int* word, int digit, cudaStream_t stream) { append<<<1, 1, 0, stream>>>(word, digit); }
const void* append_digit_kernel() { return reinterpret_cast<const void*>(append); }
void await_flag(const int* flag, cudaStream_t stream) { await<<<1, 1, 0, stream>>>(flag); }
void raise_flag(int* flag, cudaStream_t stream) { raise<<<1, 1, 0, stream>>>(flag); }
void copy_words(int* to, const int* from, int count) { copy<<<1, count>>>(to, from); }
void copy_vector(void* to, const void* from) {
  copy_wide<<<1, 1>>>(static_cast<int4*>(to), static_cast<const int4*>(from));
}
void count_threads(int* word) { tally<<<2, 64>>>(word); }
void add_atomically(int* word) { increment<<<1, 1>>>(word); }
void store_architecture(int* word) { architecture<<<1, 1>>>(word); }

void add_step_to_total() { accumulate<<<1, 1>>>(); }
const void* step_symbol() { return &step; }
const void* total_symbol() { return &total; }

void send_messages(Mailbox* mailbox, Ordering release, cudaStream_t stream) {
  send<<<1, 1, 0, stream>>>(mailbox, release);
}
void receive_messages(Mailbox* mailbox, Ordering acquire, cudaStream_t stream) {
  receive<<<1, 1, 0, stream>>>(mailbox, acquire);
}

void reverse_in_block(int* words, bool synchronizes) { reverse<<<1, kReversed>>>(words, synchronizes); }

void meet_across_grid(int* arrived, int blocks) { meet<<<blocks, 512>>>(arrived); }
const void* meet_across_grid_kernel() { return reinterpret_cast<const void*>(meet); }

}  // namespace gpusim::test
