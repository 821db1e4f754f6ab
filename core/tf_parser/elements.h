// Casts and particular values of element types, shared by the translators.
#pragma once

#include "core/ir/graph.h"

namespace thaw::tf {

Value Int32(Value x);
Value Int64(Value x);
Value UInt64(Value x);
Value Float32(Value x);
Value Float64(Value x);

// A one-element integer tensor as an int64 scalar.
Value Int64Scalar(Value x);

// 0, false or the empty string, as a scalar.
Value ZeroLike(Value like);

// The largest finite value. Infinity stands for that of an integer type, to which it saturates.
double Highest(DType dtype);

}  // namespace thaw::tf
