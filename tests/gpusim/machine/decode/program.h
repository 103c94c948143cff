// A kernel and the functions that it calls, decoded.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "gpusim/machine/ptx/source.h"

namespace gpusim {

using Mask = uint32_t;  // a bit for each lane of a warp
inline constexpr unsigned kLanes = 32;
inline constexpr Mask kAllLanes = ~Mask{0};

inline unsigned first_lane(Mask lanes) { return static_cast<unsigned>(std::countr_zero(lanes)); }
inline unsigned last_lane(Mask lanes) { return kLanes - 1 - static_cast<unsigned>(std::countl_zero(lanes)); }

template <class F>
[[gnu::always_inline]] inline void for_lanes(Mask lanes, F f) {
  for (; lanes != 0; lanes &= lanes - 1) f(first_lane(lanes));
}

// A register is a Mask, or an array with a word for each lane. Values of under 32 bits take a 32-bit word, whose
// upper bits mean nothing.
enum class Width : uint8_t { kPredicate, kNarrow, kWide };

inline Width width_of(Type type) {
  return type.kind == Type::kPredicate ? Width::kPredicate : type.bits == 64 ? Width::kWide : Width::kNarrow;
}
inline uint32_t register_bytes(Width width) {
  return width == Width::kPredicate ? 4 : width == Width::kNarrow ? 4 * kLanes : 8 * kLanes;
}

// A byte offset into the warp's registers, or with the lowest bit set, into the program's constants.
using Place = uint32_t;
inline constexpr Place kAlwaysTrue = 0;  // the guard of an instruction without one

// Generic addresses of the spaces that are not global: the window, plus an offset of 32 bits.
inline constexpr uint64_t kSharedWindow = 0xffff'1000'0000'0000;
inline constexpr uint64_t kLocalWindow = 0xffff'2000'0000'0000;
inline constexpr uint64_t kParamWindow = 0xffff'3000'0000'0000;

enum class Order : uint8_t { kWeak, kRelaxed, kAcquire, kRelease, kAcquireRelease, kSequential };
enum class Scope : uint8_t { kBlock, kGpu, kSystem };

inline bool acquires(Order order) { return order == Order::kAcquire || order >= Order::kAcquireRelease; }
inline bool releases(Order order) { return order >= Order::kRelease; }

struct Warp;
struct Instruction;
using Handler = void (*)(Warp&, const Instruction&, Mask lanes);

enum class Flow : uint8_t {
  kNext,
  kBranch,  // to `immediate`; has no handler
  kSteer,   // the handler may move, block or end lanes
};

struct alignas(64) Instruction {
  Handler run = nullptr;
  Place guard = kAlwaysTrue;
  Mask guard_inversion = 0;
  std::array<Place, 6> operands{};
  uint64_t immediate = 0;
  Flow flow = Flow::kNext;
  alignas(4) std::array<std::byte, 12> detail_bytes{};

  // What else the handler needs, in a struct of its own.
  template <class Detail>
  Detail detail() const {
    Detail value;
    __builtin_memcpy(static_cast<void*>(&value), detail_bytes.data(), sizeof value);
    return value;
  }
  template <class Detail>
  void set_detail(const Detail& value) {
    static_assert(sizeof value <= sizeof detail_bytes);
    __builtin_memcpy(detail_bytes.data(), &value, sizeof value);
  }
};

// Part of a thread's local memory, where parameters and results of calls live too.
struct Extent {
  uint32_t offset = 0, bytes = 0;
};

struct Callee {
  bool is_linked = false;
  uint32_t entry = 0;
  Place return_address = 0;
  std::vector<Extent> parameters;
};

struct OrderingSite {
  std::string_view weakening, function, text;
};

struct alignas(64) Chunk {
  std::byte bytes[64];
};

// No function may recurse, so each has fixed registers and fixed local memory, above those of its callers.
struct Program {
  const Source* source = nullptr;
  std::string_view name;
  std::vector<Instruction> code;
  std::vector<std::string_view> text;  // of each instruction
  std::vector<Chunk> constants;
  std::vector<std::vector<uint32_t>> branch_tables;
  std::vector<std::vector<Extent>> argument_lists;
  std::vector<Callee> callees;          // by index in Source::functions
  std::vector<Extent> unset_registers;  // may be read before they are written
  std::vector<OrderingSite> ordering_sites;
  uint32_t entry = 0;
  uint32_t register_bytes = 0;
  uint32_t local_bytes = 0;
  uint32_t static_shared_bytes = 0;
  uint32_t dynamic_shared_offset = 0;

  std::string describe(uint32_t pc) const;
};

// Throws Unreadable. `weakened_sites` count from 0 in Program::ordering_sites.
Program decode_kernel(const Source& source, const Function& kernel, std::span<const size_t> weakened_sites);

std::vector<Parameter> lay_out_parameters(const Function& kernel);

}  // namespace gpusim
