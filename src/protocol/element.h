// Element types and reduction operations, numbered as in the C API.
#pragma once

#include <cstddef>
#include <cstdint>

#include "sennit/sennit.h"

namespace sennit {

enum class Type : uint8_t {
  kInt8 = SENNIT_INT8,
  kUint8 = SENNIT_UINT8,
  kInt32 = SENNIT_INT32,
  kUint32 = SENNIT_UINT32,
  kInt64 = SENNIT_INT64,
  kUint64 = SENNIT_UINT64,
  kFloat16 = SENNIT_FLOAT16,
  kFloat32 = SENNIT_FLOAT32,
  kFloat64 = SENNIT_FLOAT64,
  kBfloat16 = SENNIT_BFLOAT16,
  kFloat8E4M3 = SENNIT_FLOAT8_E4M3,
  kFloat8E5M2 = SENNIT_FLOAT8_E5M2,
  kInt16 = SENNIT_INT16,
  kUint16 = SENNIT_UINT16,
};
inline constexpr int kTypeCount = 14;

enum class Op : uint8_t {
  kSum = SENNIT_SUM,
  kProd = SENNIT_PROD,
  kMax = SENNIT_MAX,
  kMin = SENNIT_MIN,
  kAvg = SENNIT_AVG,
  kBitAnd = SENNIT_BAND,
  kBitOr = SENNIT_BOR,
  kBitXor = SENNIT_BXOR,
  kPremulSum,  // the C API names it by a created handle
};
inline constexpr int kBuiltInOpCount = 8;
inline constexpr int kOpCount = 9;

struct TypeTraits {
  const char* name;
  uint8_t bytes;
  bool is_float;
};

inline constexpr TypeTraits kTypeTraits[kTypeCount] = {
    {"int8", 1, false},   {"uint8", 1, false},   {"int32", 4, false},      {"uint32", 4, false},
    {"int64", 8, false},  {"uint64", 8, false},  {"float16", 2, true},     {"float32", 4, true},
    {"float64", 8, true}, {"bfloat16", 2, true}, {"float8_e4m3", 1, true}, {"float8_e5m2", 1, true},
    {"int16", 2, false},  {"uint16", 2, false},
};
inline constexpr const char* kOpNames[kOpCount] = {"sum",  "prod", "max",  "min",       "avg",
                                                   "band", "bor",  "bxor", "premul_sum"};

constexpr const char* name_of(Type type) { return kTypeTraits[static_cast<int>(type)].name; }
constexpr const char* name_of(Op op) { return kOpNames[static_cast<int>(op)]; }
constexpr size_t size_of(Type type) { return kTypeTraits[static_cast<int>(type)].bytes; }
constexpr bool is_float(Type type) { return kTypeTraits[static_cast<int>(type)].is_float; }
// Narrow floats accumulate in float32, so a partial result stored in their own type loses bits.
constexpr bool is_narrow_float(Type type) { return is_float(type) && size_of(type) <= 2; }
// How many times as long as its elements a partial sum is.
constexpr uint32_t growth_of(Type type) { return is_narrow_float(type) ? sizeof(float) / size_of(type) : 1; }
constexpr bool is_bitwise(Op op) { return op == Op::kBitAnd || op == Op::kBitOr || op == Op::kBitXor; }

}  // namespace sennit
