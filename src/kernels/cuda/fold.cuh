// Folds vectors that are in registers, in the pairwise order of docs/arithmetic.md. Loads and stores know no type, and
// this knows no memory, so each is compiled once.
#pragma once

#include "kernels/cuda/formats.cuh"
#include "protocol/gpu/work.h"

namespace sennit::gpu {

using Batch = Vector[kBatch];

// A batch holds one vector of each source, padded to a power of two, as many times as that fits: entry j is of source
// j & mask. Each result takes the place of its source 0.
struct Folding {
  SENNIT_DEVICE bool has_result(uint32_t j) const { return (j & mask) == 0; }
  SENNIT_DEVICE uint32_t mask_bits() const { return __popc(mask); }
  SENNIT_DEVICE bool has_source(uint32_t j) const { return (j & mask) < sources; }

  uint32_t sources;
  uint32_t mask;
  uint32_t divisor;
  Op op;
  bool is_signed;
};

template <class Format>
inline constexpr bool kIsFloat = std::is_floating_point_v<typename Format::Value>;

// Calls `use` with the operation as a function of two Values.
template <class Format, class Use>
SENNIT_DEVICE void with_operation(const Folding& folding, const Use& use) {
  using Value = typename Format::Value;
  const Op op = folding.op;
  if constexpr (std::is_same_v<Format, Integer<32>>) {
    if (op == Op::kBitAnd) return use([](Value a, Value b) { return a & b; });
    if (op == Op::kBitOr) return use([](Value a, Value b) { return a | b; });
    if (op == Op::kBitXor) return use([](Value a, Value b) { return a ^ b; });
  }
  if (op == Op::kProd) return use([](Value a, Value b) { return a * b; });
  if (op != Op::kMin && op != Op::kMax) return use([](Value a, Value b) { return a + b; });
  if constexpr (kIsFloat<Format>) {
    // The instructions put -0 below +0, but drop a NaN.
    const bool wants_least = op == Op::kMin;
    use([=](Value a, Value b) { return isnan(a) || isnan(b) ? a + b : wants_least ? fmin(a, b) : fmax(a, b); });
  } else {
    const Value flip = (folding.is_signed ? Format::kSign : 0) ^ (op == Op::kMax ? Format::kMask : 0);
    use([=](Value a, Value b) { return (a ^ flip) < (b ^ flip) ? a : b; });
  }
}

template <class Format>
SENNIT_DEVICE typename Format::Word finish(typename Format::Value (&values)[Format::kLanes], const Folding& folding) {
  if (folding.divisor != 1) {
#pragma unroll
    for (auto& value : values) {
      if constexpr (kIsFloat<Format>) {
        value /= static_cast<typename Format::Value>(folding.divisor);
      } else {
        const bool is_negative = folding.is_signed && (value & Format::kSign) != 0;
        const auto quotient = ((is_negative ? 0 - value : value) & Format::kMask) / folding.divisor;
        value = is_negative ? 0 - quotient : quotient;
      }
    }
  }
  return Format::narrow(values);
}

// A vector is a queue of Words, so that a loop over them need not index registers.
template <class Word>
SENNIT_DEVICE Word front(const Vector& v) {
  return sizeof(Word) == 4 ? v.words[0] : static_cast<Word>(uint64_t{v.words[1]} << 32 | v.words[0]);
}
template <class Word>
SENNIT_DEVICE void rotate_in(Vector& v, Word word) {
  const auto low = static_cast<uint32_t>(word), high = static_cast<uint32_t>(uint64_t{word} >> 32);
  v = sizeof(Word) == 4 ? Vector{{v.words[1], v.words[2], v.words[3], low}}
                        : Vector{{v.words[2], v.words[3], low, high}};
}

// The formats of training and inference are unrolled; the rest favour a small module.
template <class Format>
inline constexpr int kUnrolling =
    std::is_same_v<Format, Float32> || std::is_same_v<Format, Float16> || std::is_same_v<Format, Bfloat16> ? 4 : 1;

// Requires a mask of at least 1.
template <class Format>
SENNIT_DEVICE void fold(Batch& batch, const Folding& folding) {
  using Word = typename Format::Word;
  constexpr int kTurnsAtOnce = kUnrolling<Format>;
#pragma unroll kTurnsAtOnce
  for (uint32_t turn = 0; turn < sizeof(Vector) / sizeof(Word); ++turn) {
    typename Format::Value values[kBatch][Format::kLanes];
#pragma unroll
    for (uint32_t j = 0; j < kBatch; ++j) Format::widen(front<Word>(batch[j]), values[j]);
    with_operation<Format>(folding, [&](const auto& operation) {
#pragma unroll
      for (uint32_t distance = 1; distance < kBatch; distance *= 2) {
#pragma unroll
        for (uint32_t j = distance; j < kBatch; j += 2 * distance) {
          if (folding.has_result(j) || !folding.has_source(j)) continue;
#pragma unroll
          for (int i = 0; i < Format::kLanes; ++i) {
            values[j - distance][i] = operation(values[j - distance][i], values[j][i]);
          }
        }
      }
    });
#pragma unroll
    for (uint32_t j = 0; j < kBatch; ++j) {
      rotate_in<Word>(batch[j], j % 2 == 0 && folding.has_result(j) ? finish<Format>(values[j], folding) : 0);
    }
  }
}

// For more sources than a batch holds. `load(source)` gives each in turn, and a stack keeps the finished subtrees.
template <class Format, class Load>
SENNIT_DEVICE Vector fold_many(const Folding& folding, const Load& load) {
  using Word = typename Format::Word;
  constexpr int kWords = sizeof(Vector) / sizeof(Word), kDeepest = 7;
  static_assert(kMostRanks <= 1 << (kDeepest - 1));
  typename Format::Value stack[kDeepest][kWords][Format::kLanes];
  int depth = 0;
#pragma unroll 1
  for (uint32_t source = 0; source < folding.sources; ++source) {
    Vector v = load(source);
#pragma unroll 1
    for (auto& values : stack[depth]) {
      Format::widen(front<Word>(v), values);
      rotate_in<Word>(v, 0);
    }
    ++depth;
    const bool is_last = source + 1 == folding.sources;
#pragma unroll 1
    for (uint32_t carry = source; depth > 1 && (carry % 2 == 1 || is_last); carry /= 2, --depth) {
#pragma unroll 1
      for (int at = 0; at < kWords * Format::kLanes; ++at) {
        const int word = at / Format::kLanes, lane = at % Format::kLanes;
        auto& left = stack[depth - 2][word][lane];
        const auto right = stack[depth - 1][word][lane];
        with_operation<Format>(folding, [&](const auto& operation) { left = operation(left, right); });
      }
    }
  }
  Vector result{};
#pragma unroll 1
  for (auto& values : stack[0]) rotate_in<Word>(result, finish<Format>(values, folding));
  return result;
}

SENNIT_DEVICE bool is_signed(Type type) {
  return type == Type::kInt8 || type == Type::kInt16 || type == Type::kInt32 || type == Type::kInt64;
}

// 0 unless it is a narrow float.
SENNIT_DEVICE uint32_t narrow_bytes_of(Type type) {
  if (type == Type::kFloat16 || type == Type::kBfloat16) return 2;
  return type == Type::kFloat8E4M3 || type == Type::kFloat8E5M2 ? 1 : 0;
}

// Calls `use` with an object of the type's format.
template <class Use>
SENNIT_DEVICE void with_format(Type type, const Use& use) {
  if (type == Type::kFloat32) return use(Float32{});
  if (type == Type::kBfloat16) return use(Bfloat16{});
  if (type == Type::kFloat16) return use(Float16{});
  if (type == Type::kFloat64) return use(Float64{});
  if (type == Type::kFloat8E4M3) return use(Float8E4M3{});
  if (type == Type::kFloat8E5M2) return use(Float8E5M2{});
  if (type == Type::kInt8 || type == Type::kUint8) return use(Integer<8>{});
  if (type == Type::kInt16 || type == Type::kUint16) return use(Integer<16>{});
  if (type == Type::kInt32 || type == Type::kUint32) return use(Integer<32>{});
  use(Integer<64>{});
}

}  // namespace sennit::gpu
