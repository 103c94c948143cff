// MPI's predefined types and operations in Sennit's terms, without a call to MPI.
#pragma once

#include <mpi.h>
#include <sennit/sennit.h>

#include <cstdint>
#include <functional>

namespace sennit::mpi {

// A predefined type without gaps.
struct PredefinedType {
  MPI_Datatype handle;
  uint8_t bytes;
  uint8_t parts;    // Sennit elements in one of MPI's: two for a complex number
  uint8_t element;  // their sennit_datatype
  uint8_t ops;      // a bit for each sennit_op that both MPI and Sennit define on it
  uint8_t element_bytes;

  bool reduces_with(sennit_op op) const { return (ops >> op & 1) != 0; }
};

// A hash table, since handles are not constants in every MPI.
class PredefinedTypes {
 public:
  // Once, with MPI running, before any find().
  void load();

  const PredefinedType* find(MPI_Datatype handle) const {
    const PredefinedType* slot = &slots_[home_of(handle)];
    while (slot->bytes != 0 && slot->handle != handle) ++slot;
    return slot->bytes != 0 ? slot : nullptr;
  }

 private:
  // Where the search for a handle starts. Past the last home there is room for every type.
  static size_t home_of(MPI_Datatype handle) { return std::hash<MPI_Datatype>{}(handle)*0x9e3779b97f4a7c15ULL >> 56; }

  PredefinedType slots_[256 + 128] = {};
};

inline constinit PredefinedTypes predefined_types;

constexpr sennit_op kNoOp = 31;  // in no type's `ops`

inline sennit_op to_sennit_op(MPI_Op op) {
  if (op == MPI_SUM) [[likely]] {
    return SENNIT_SUM;
  }
  if (op == MPI_MAX) return SENNIT_MAX;
  if (op == MPI_MIN) return SENNIT_MIN;
  if (op == MPI_PROD) return SENNIT_PROD;
  if (op == MPI_BAND) return SENNIT_BAND;
  if (op == MPI_BOR) return SENNIT_BOR;
  if (op == MPI_BXOR) return SENNIT_BXOR;
  return kNoOp;
}

}  // namespace sennit::mpi
