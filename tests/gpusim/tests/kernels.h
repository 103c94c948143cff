// Small kernels, some with a switch for a bug. Each function launches one on the current device.
#pragma once

// As CUDA's headers have it, which clang-tidy cannot read as device code.
using cudaStream_t = struct CUstream_st*;

namespace gpusim::test {

// Loads every kernel on the current device, so that no launch waits for lazy loading.
void load_kernels();

// *word = *word * 10 + digit, which leaves a record of the order of launches.
void append_digit(int* word, int digit, cudaStream_t stream = nullptr);
const void* append_digit_kernel();
// Spins until *flag is not 0.
void await_flag(const int* flag, cudaStream_t stream);
void raise_flag(int* flag, cudaStream_t stream);
void copy_words(int* to, const int* from, int count);
// One 128-bit load and store.
void copy_vector(void* to, const void* from);
void add_atomically(int* word);
// Each thread of two blocks of 64 adds 1, at device scope.
void count_threads(int* word);
void store_architecture(int* word);

// Adds `step_symbol` to `total_symbol`, two device variables that start as 5 and 0.
void add_step_to_total();
const void* step_symbol();
const void* total_symbol();

// Rounds of a message and its acknowledgement between two running kernels. It must start as zeros.
struct Mailbox {
  static constexpr int kWords = 16;
  static constexpr int kRounds = 40;
  alignas(128) int words[kWords];
  alignas(128) int sent;
  alignas(128) int acknowledged;
  alignas(128) int wrong_words;
};
enum class Ordering { kNone, kDevice, kSystem };
void send_messages(Mailbox* mailbox, Ordering release, cudaStream_t stream);
void receive_messages(Mailbox* mailbox, Ordering acquire, cudaStream_t stream);

// Writes kReversed - 1 down to 0, which its threads pass to each other through shared memory.
constexpr int kReversed = 256;
void reverse_in_block(int* words, bool synchronizes);

// Each block waits for all the others. *arrived must start as 0.
void meet_across_grid(int* arrived, int blocks);
const void* meet_across_grid_kernel();

}  // namespace gpusim::test
