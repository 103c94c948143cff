#include "reduction.h"

namespace sennit::pytorch {
namespace {

using c10d::ReduceOp;

sennit_datatype datatype_for(const char* title, at::ScalarType dtype) {
  static constexpr std::pair<at::ScalarType, sennit_datatype> kTypes[] = {{at::kFloat, SENNIT_FLOAT32},
                                                                          {at::kBFloat16, SENNIT_BFLOAT16},
                                                                          {at::kHalf, SENNIT_FLOAT16},
                                                                          {at::kDouble, SENNIT_FLOAT64},
                                                                          {at::kLong, SENNIT_INT64},
                                                                          {at::kInt, SENNIT_INT32},
                                                                          {at::kShort, SENNIT_INT16},
                                                                          {at::kChar, SENNIT_INT8},
                                                                          {at::kByte, SENNIT_UINT8},
                                                                          {at::kBool, SENNIT_UINT8},
                                                                          {at::kUInt16, SENNIT_UINT16},
                                                                          {at::kUInt32, SENNIT_UINT32},
                                                                          {at::kUInt64, SENNIT_UINT64},
                                                                          {at::kFloat8_e4m3fn, SENNIT_FLOAT8_E4M3},
                                                                          {at::kFloat8_e5m2, SENNIT_FLOAT8_E5M2}};
  for (const auto& [known, type] : kTypes) {
    if (known == dtype) return type;
  }
  C10_THROW_ERROR(TypeError, c10::str(title, ": ", dtype, " cannot be reduced. Convert the tensor to another dtype."));
}

sennit_op op_for(const char* title, ReduceOp::RedOpType op, at::ScalarType dtype) {
  const bool is_linear = op == ReduceOp::SUM || op == ReduceOp::AVG || op == ReduceOp::PREMUL_SUM;
  const bool is_bitwise = op == ReduceOp::BAND || op == ReduceOp::BOR || op == ReduceOp::BXOR;
  TORCH_CHECK_TYPE(is_linear || !at::isComplexType(dtype), title, ": complex tensors can only be summed or averaged.");
  TORCH_CHECK_TYPE(!is_bitwise || at::isIntegralType(dtype, true), title, ": ", dtype,
                   " has no bitwise operations. Pass integers or bools.");
  TORCH_CHECK_TYPE(dtype != at::kBool || !is_linear || op == ReduceOp::SUM, title,
                   ": bools cannot be averaged or scaled. Convert the tensor to floats.");
  switch (op) {
    case ReduceOp::SUM:  // a sum of bytes would be no valid bool
      return dtype == at::kBool ? SENNIT_MAX : SENNIT_SUM;
    case ReduceOp::PREMUL_SUM:
      return SENNIT_SUM;
    case ReduceOp::AVG:
      return SENNIT_AVG;
    case ReduceOp::PRODUCT:
      return SENNIT_PROD;
    case ReduceOp::MIN:
      return SENNIT_MIN;
    case ReduceOp::MAX:
      return SENNIT_MAX;
    case ReduceOp::BAND:
      return SENNIT_BAND;
    case ReduceOp::BOR:
      return SENNIT_BOR;
    case ReduceOp::BXOR:
      return SENNIT_BXOR;
    default:
      C10_THROW_ERROR(ValueError, c10::str(title, ": reduce operation ", static_cast<int>(op), " is unknown."));
  }
}

}  // namespace

Reduction::Reduction(Operation& operation, const at::Tensor& tensor, const ReduceOp& op)
    : type_(datatype_for(operation.title(), c10::toRealValueType(tensor.scalar_type()))),
      op_(op_for(operation.title(), op.op_, tensor.scalar_type())),
      parts_(tensor.is_complex() ? 2 : 1) {
  if (op.op_ != ReduceOp::PREMUL_SUM) return;
  const auto* given = dynamic_cast<const c10d::NCCLPreMulSumSupplement*>(op.supplement_.get());
  TORCH_CHECK_VALUE(given != nullptr, operation.title(), ": PREMUL_SUM has no factor. Give it one.");
  const at::ScalarType dtype = c10::toRealValueType(tensor.scalar_type());
  if (!given->tensor_factor.defined()) {
    factor_ = at::scalar_tensor(given->double_factor, at::TensorOptions().dtype(at::kDouble)).to(dtype);
    return;
  }
  factor_ = given->tensor_factor.to(dtype);
  if (!factor_.is_cpu()) factor_ = operation.input(factor_);
}

}  // namespace sennit::pytorch
