// The kernels of one instruction set, and their table.
#pragma once

#include <cstring>

#include "kernels/host/simd/conversions.h"
#include "kernels/host/simd/division.h"
#include "kernels/host/simd/float16.h"
#include "kernels/host/simd/float8.h"
#include "kernels/host/simd/formats.h"
#include "kernels/host/simd/instruction_sets.h"
#include "kernels/host/simd/operations.h"
#include "kernels/host/simd/recipes.h"
#include "kernels/host/simd/sweep.h"

HWY_BEFORE_NAMESPACE();
namespace sennit::host::SENNIT_INSTRUCTION_SET {

inline void copy(const Operands& operands) {
  // The C library is twice as fast on short arrays. On long ones it would choose for itself whether to bypass the
  // caches.
  if (operands.destination_count == 1 && operands.bytes != 0 && operands.bytes < kAlignedFromBytes &&
      !operands.streaming) {
    std::memmove(operands.destinations[0], operands.sources[0], operands.bytes);
  } else {
    sweep<Copy>(operands);
  }
}

template <class Format, class Operation, class Finish = Undivided>
void fold(const Operands& operands) {
  if (operands.source_count == 2) return sweep<FoldPair<Format, Operation, Finish>>(operands);
  sweep<FoldTree<Format, Operation, Finish>>(operands);
}

template <class Format, Kernel kSum>
void average(const Operands& operands) {
  if (operands.divisor == 1) return kSum(operands);
  fold<Format, Sum, Divided<typename Format::Lane>>(operands);
}

template <class Format>
void scale(const std::byte* source, std::byte* destination, size_t bytes, const void* scalar) {
  sweep<Scale<Format>>(ScaleOperands{{&source, &destination, 1, 1, bytes}, scalar});
}

// Sums and products use the format `Wrapping`, so that signed and unsigned integers share their code.
template <class Format, class Wrapping = Format>
constexpr void add_type(Kernels& kernels, Type type) {
  Kernel* const folds = kernels.fold[static_cast<int>(type)];
  folds[static_cast<int>(Op::kSum)] = fold<Wrapping, Sum>;
  folds[static_cast<int>(Op::kPremulSum)] = fold<Wrapping, Sum>;
  folds[static_cast<int>(Op::kAvg)] = average<Format, fold<Wrapping, Sum>>;
  folds[static_cast<int>(Op::kProd)] = fold<Wrapping, Product>;
  folds[static_cast<int>(Op::kMin)] = fold<Format, Minimum>;
  folds[static_cast<int>(Op::kMax)] = fold<Format, Maximum>;
  if (!is_float(type)) {
    folds[static_cast<int>(Op::kBitAnd)] = fold<Native<uint8_t>, BitAnd>;
    folds[static_cast<int>(Op::kBitOr)] = fold<Native<uint8_t>, BitOr>;
    folds[static_cast<int>(Op::kBitXor)] = fold<Native<uint8_t>, BitXor>;
  }
  kernels.scale[static_cast<int>(type)] = scale<Wrapping>;
  if constexpr (sizeof(typename Format::Lane) > Format::kElementBytes) {
    kernels.widen[static_cast<int>(type)] = convert<Widening<Format>>;
    kernels.round[static_cast<int>(type)] = convert<Rounding<Format>>;
  }
}

constexpr Kernels make_kernels(const char* instruction_set) {
  Kernels kernels{instruction_set, copy, {}, {}, {}, {}};
  add_type<Native<int8_t>, Native<uint8_t>>(kernels, Type::kInt8);
  add_type<Native<int16_t>, Native<uint16_t>>(kernels, Type::kInt16);
  add_type<Native<int32_t>, Native<uint32_t>>(kernels, Type::kInt32);
  add_type<Native<int64_t>, Native<uint64_t>>(kernels, Type::kInt64);
  add_type<Native<uint8_t>>(kernels, Type::kUint8);
  add_type<Native<uint16_t>>(kernels, Type::kUint16);
  add_type<Native<uint32_t>>(kernels, Type::kUint32);
  add_type<Native<uint64_t>>(kernels, Type::kUint64);
  add_type<Float8<E4M3>>(kernels, Type::kFloat8E4M3);
  add_type<Float8<E5M2>>(kernels, Type::kFloat8E5M2);
  add_type<Float16>(kernels, Type::kFloat16);
  add_type<Bfloat16>(kernels, Type::kBfloat16);
  add_type<Native<float>>(kernels, Type::kFloat32);
  add_type<Native<double>>(kernels, Type::kFloat64);
  return kernels;
}

}  // namespace sennit::host::SENNIT_INSTRUCTION_SET
HWY_AFTER_NAMESPACE();
