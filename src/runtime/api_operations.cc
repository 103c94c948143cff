// The C API: operations that a program creates.
#include <cstring>

#include "runtime/arguments.h"
#include "runtime/boundary.h"

using namespace sennit;

namespace {

// Numbered across the process, so that a stale operation, or another communicator's, is refused.
sennit_op next_op_handle() {
  constexpr uint32_t kFirst = 256;
  static std::atomic<uint32_t> created{0};
  return static_cast<sennit_op>(kFirst + created++ % (INT32_MAX - kFirst));
}

}  // namespace

sennit_status sennit_op_create_premul_sum(sennit_op* op, const void* scalar, sennit_datatype type, int residence,
                                          sennit_comm comm) {
  return guarded(__func__, [&] {
    require(op, "op");
    require(static_cast<const char*>(scalar), "scalar");
    PremulSum created{next_op_handle(), checked_type(type), residence == SENNIT_SCALAR_DEVICE, 0};
    if (residence != SENNIT_SCALAR_HOST && !created.is_on_device) {
      fail(SENNIT_ERROR_INVALID_ARGUMENT,
           "the residence {} is not valid. Pass SENNIT_SCALAR_HOST or SENNIT_SCALAR_DEVICE.", residence);
    }
    if (created.is_on_device) {
      created.scalar = reinterpret_cast<uint64_t>(scalar);
    } else {
      std::memcpy(&created.scalar, scalar, size_of(created.type));
    }
    Entered(comm)->created_ops.push_back(created);
    *op = created.handle;
  });
}

sennit_status sennit_op_destroy(sennit_op op, sennit_comm comm) {
  return guarded(__func__, [&] {
    const Entered entered(comm);
    entered->created_ops.erase(created_op(*entered, op));
  });
}
