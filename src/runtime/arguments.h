// Checks on a call's arguments. They are inline for the sake of small calls; their failures are not.
#pragma once

#include <cstdint>

#include "runtime/communicator.h"

namespace sennit {

// Throws unless `op` is a live operation of this communicator's.
std::vector<PremulSum>::iterator created_op(Communicator& comm, sennit_op op);

[[gnu::always_inline]] inline Type checked_type(sennit_datatype type) {
  if (type < 0 || type >= kTypeCount) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "the type {} is not valid. Pass one of the sennit_datatype constants.", type);
  }
  return static_cast<Type>(type);
}

// Fills in the binding's arithmetic.
[[gnu::always_inline]] inline void bind_op(Communicator& comm, sennit_op op, Type type, Binding& binding) {
  binding.type = type;
  if (op >= 0 && op < kBuiltInOpCount) [[likely]] {
    binding.op = static_cast<Op>(op);
    if (is_bitwise(binding.op) && is_float(type)) {
      fail(SENNIT_ERROR_INVALID_ARGUMENT,
           "the bitwise operation {} does not apply to the type {}. Use an integer type.", name_of(binding.op),
           name_of(type));
    }
    if (binding.op == Op::kAvg) binding.divisor = comm.size;
    return;
  }
  const PremulSum& premul = *created_op(comm, op);
  if (premul.type != type) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "the operation was created for the type {}, not {}. Create one for each type.",
         name_of(premul.type), name_of(type));
  }
  binding.op = Op::kPremulSum;
  binding.scalar = premul.scalar;
  binding.scalar_on_device = premul.is_on_device;
}

// `role` is "root" or "peer".
inline int checked_rank(const Communicator& comm, const char* role, int rank) {
  if (rank < 0 || rank >= comm.size) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "the {} {} is out of range. Give a rank from 0 to {}.", role, rank,
         comm.size - 1);
  }
  return rank;
}

// `count` elements in bytes, such that `copies` times as many still fit in memory.
[[gnu::always_inline]] inline size_t checked_bytes(const char* what, size_t count, Type type, size_t copies = 1) {
  ptrdiff_t total = 0;
  if (__builtin_mul_overflow(count, size_of(type) * copies, &total)) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "the {} {} of {} overflows the address space. Is it negative, or in bytes?",
         what, count, name_of(type));
  }
  return count * size_of(type);
}

[[gnu::always_inline]] inline std::byte* checked_buffer(const char* role, const void* pointer, size_t bytes,
                                                        size_t alignment) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  if (bytes == 0) return static_cast<std::byte*>(const_cast<void*>(pointer));
  if (pointer == nullptr) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "the {} buffer is null, but {} bytes of it are needed. Pass a valid pointer.",
         role, bytes);
  }
  if ((address & (alignment - 1)) != 0) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "the {} buffer {} is misaligned. Align it to its element's {} bytes.", role,
         pointer, alignment);
  }
  // No machine gives a process half of this.
  constexpr uintptr_t kLargestBuffer = uintptr_t{1} << 56;
  if (bytes >= kLargestBuffer || address + bytes < address) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "the count asks for {} bytes of the {} buffer, which overflows the address space. Is it negative?", bytes,
         role);
  }
  return static_cast<std::byte*>(const_cast<void*>(pointer));
}

inline bool overlap(const Buffer& a, const Buffer& b) {
  const auto first = reinterpret_cast<uintptr_t>(a.base), second = reinterpret_cast<uintptr_t>(b.base);
  return a.total_bytes != 0 && b.total_bytes != 0 && first < second + b.total_bytes && second < first + a.total_bytes;
}

[[noreturn]] void refuse_overlapping_buffers();

// One block for each rank, kept in `extents`. Null displacements pack the blocks.
Buffer uneven_buffer(const char* role, const void* pointer, const size_t* counts, const size_t* displacements,
                     Type type, int ranks, std::vector<Extent>& extents);
// Throws if output blocks overlap each other or any input block but the same one exactly. Whether that happens: in
// place.
bool check_uneven_overlap(Communicator& comm, const Buffer& input, const Buffer& output);

}  // namespace sennit
