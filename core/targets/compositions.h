// Core ops in terms of others, for a runtime that lacks their kernels.
#pragma once

#include "core/ir/graph.h"

namespace thaw {

// Of floats, to within a few units in the last place.
Value Tan(Value x);
Value Asin(Value x);
Value Acos(Value x);
Value Sinh(Value x);
Value Cosh(Value x);
Value Asinh(Value x);
Value Acosh(Value x);
Value Atanh(Value x);

// By squaring and multiplying, for an exponent of 1 or more.
Value WholePower(Value base, int64_t exponent);

}  // namespace thaw
