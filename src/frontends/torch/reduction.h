// PyTorch's dtypes and reduce operations, in Sennit's terms.
#pragma once

#include <torch/csrc/distributed/c10d/Types.hpp>

#include "comm.h"
#include "operation.h"

namespace sennit::pytorch {

class Reduction {
 public:
  // Throws if the operation does not apply to the tensor's dtype.
  Reduction(Operation& operation, const at::Tensor& tensor, const c10d::ReduceOp& op);

  sennit_datatype type() const { return type_; }
  // A complex element counts as two.
  size_t count(size_t elements) const { return elements * parts_; }

  // Checks `call(op)`. A pre-multiplied sum's operation lives only that long.
  template <class Call>
  void apply(sennit_comm comm, Call call) const {
    if (!factor_.defined()) return check(call(op_));
    sennit_op op = 0;
    check(sennit_op_create_premul_sum(&op, factor_.const_data_ptr(), type_,
                                      factor_.is_cpu() ? SENNIT_SCALAR_HOST : SENNIT_SCALAR_DEVICE, comm));
    const sennit_status status = call(op);
    sennit_op_destroy(op, comm);
    check(status);
  }

 private:
  sennit_datatype type_;
  sennit_op op_ = SENNIT_SUM;
  size_t parts_;
  at::Tensor factor_;
};

}  // namespace sennit::pytorch
