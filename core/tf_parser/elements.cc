#include "core/tf_parser/elements.h"

#include <cmath>

#include "core/ir/formulas.h"
#include "core/ir/ops.h"

namespace thaw::tf {

Value Int32(Value x) { return Cast(x, DType::kInt32); }
Value Int64(Value x) { return Cast(x, DType::kInt64); }
Value UInt64(Value x) { return Cast(x, DType::kUInt64); }
Value Float32(Value x) { return Cast(x, DType::kFloat32); }
Value Float64(Value x) { return Cast(x, DType::kFloat64); }

Value Int64Scalar(Value x) { return Int64(x.has_rank() && x.rank() == 0 ? x : Reshape(x, Ints())); }

Value ZeroLike(Value like) { return Constant(like.module(), Tensor::Zeros(like.dtype(), {})); }

double Highest(DType dtype) {
  if (!IsFloat(dtype)) return kInfinity;
  const FloatFormat format = FormatOf(dtype);
  return std::ldexp(2 - std::ldexp(1.0, -format.fraction_bits), format.bias);
}

}  // namespace thaw::tf
