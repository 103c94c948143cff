// What callers pass as options.
#pragma once

#include <algorithm>
#include <cstring>

#include "errors.h"

namespace sennit::nccl {

// The fields that the caller's release has, over the defaults. Null gives the defaults.
template <class Struct>
Struct read_struct(const Struct* given) {
  Struct whole;
  if (given == nullptr) return whole;
  if (given->preamble.magic != whole.preamble.magic || given->preamble.size < sizeof(Preamble)) {
    fail(kInvalidArgument, "the struct is not initialised. Start from its NCCL_..._INITIALIZER.");
  }
  std::memcpy(static_cast<void*>(&whole), given, std::min(given->preamble.size, sizeof whole));
  return whole;
}

struct Options {
  // NCCL_COMM_BLOCKING overrides the config.
  static Options read(const Config* config);
  // It points into this object.
  sennit_config for_sennit() const;

  bool blocking = true;
  std::string name;
};

// Sennit has more types, with the next numbers.
inline void check_type(DataType type) {
  if (type >= 0 && type < kTypeCount) return;
  fail(kInvalidArgument, "the type ", type, " is not valid. Pass one of the ncclDataType_t constants.");
}

// Refuses what may not be ignored.
void check_call_config(const CallConfig& config);

}  // namespace sennit::nccl
