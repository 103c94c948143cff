#include "predefined.h"

#include <initializer_list>

namespace sennit::mpi {
namespace {

constexpr uint8_t kSum = 1 << SENNIT_SUM;
constexpr uint8_t kArithmetic = kSum | 1 << SENNIT_PROD | 1 << SENNIT_MAX | 1 << SENNIT_MIN;
constexpr uint8_t kBitwise = 1 << SENNIT_BAND | 1 << SENNIT_BOR | 1 << SENNIT_BXOR;

struct Element {
  int bytes;
  uint8_t type;
};

// Types that reduce alike. MPI tells each one's width, because Fortran's depend on how it was built.
struct Family {
  std::initializer_list<MPI_Datatype> handles;
  std::initializer_list<Element> elements;
  uint8_t parts;
  uint8_t ops;
};

PredefinedType describe(MPI_Datatype handle, const Family& family) {
  int bytes = 0;
  PMPI_Type_size(handle, &bytes);
  PredefinedType type = {handle, static_cast<uint8_t>(bytes), family.parts, SENNIT_UINT8, 0, 1};
  for (const Element& element : family.elements) {
    if (element.bytes * family.parts != bytes) continue;
    type.element = element.type;
    type.ops = family.ops;
    type.element_bytes = static_cast<uint8_t>(element.bytes);
  }
  return type;
}

}  // namespace

// An MPI without Fortran's sized types leaves their names undefined.
#if defined(MPI_INTEGER1) && defined(MPI_INTEGER2) && defined(MPI_INTEGER4) && defined(MPI_INTEGER8)
#define SIZED_INTEGERS MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8
#else
#define SIZED_INTEGERS
#endif
#if defined(MPI_REAL4) && defined(MPI_REAL8) && defined(MPI_COMPLEX8) && defined(MPI_COMPLEX16)
#define SIZED_REALS MPI_REAL4, MPI_REAL8
#define SIZED_COMPLEXES MPI_COMPLEX8, MPI_COMPLEX16
#else
#define SIZED_REALS
#define SIZED_COMPLEXES
#endif

void PredefinedTypes::load() {
  const std::initializer_list<Element> floats = {{4, SENNIT_FLOAT32}, {8, SENNIT_FLOAT64}};
  const auto add = [this](const Family& family) {
    for (MPI_Datatype handle : family.handles) {
      if (handle == MPI_DATATYPE_NULL) continue;
      PredefinedType* slot = &slots_[home_of(handle)];
      while (slot->bytes != 0 && slot->handle != handle) ++slot;
      *slot = describe(handle, family);
    }
  };
  add({{MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION, SIZED_REALS}, floats, 1, kArithmetic});
  add({{MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_SHORT, MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T,
        MPI_AINT, MPI_OFFSET, MPI_COUNT, MPI_INTEGER, SIZED_INTEGERS},
       {{1, SENNIT_INT8}, {2, SENNIT_INT16}, {4, SENNIT_INT32}, {8, SENNIT_INT64}},
       1,
       kArithmetic | kBitwise});
  add({{MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UNSIGNED_SHORT, MPI_UNSIGNED_CHAR, MPI_UINT8_T,
        MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T},
       {{1, SENNIT_UINT8}, {2, SENNIT_UINT16}, {4, SENNIT_UINT32}, {8, SENNIT_UINT64}},
       1,
       kArithmetic | kBitwise});
  add({{MPI_BYTE}, {{1, SENNIT_UINT8}}, 1, kBitwise});
  add({{MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_COMPLEX,
        MPI_DOUBLE_COMPLEX, SIZED_COMPLEXES},
       floats,
       2,
       kSum});
  // Copied, never reduced.
  add({{MPI_CHAR, MPI_WCHAR, MPI_PACKED, MPI_C_BOOL, MPI_CXX_BOOL, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX,
        MPI_CXX_LONG_DOUBLE_COMPLEX, MPI_2INT, MPI_FLOAT_INT, MPI_CHARACTER, MPI_LOGICAL, MPI_2INTEGER, MPI_2REAL,
        MPI_2DOUBLE_PRECISION},
       {},
       1,
       0});
}

}  // namespace sennit::mpi
