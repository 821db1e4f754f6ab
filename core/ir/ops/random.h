// Random numbers, new at each run.
#pragma once

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// Operand: a shape. Attribute "dtype", float32 or float64. Uniform in [0, 1), and standard normal.
extern const OpDef kRandomUniform, kRandomNormal;

}  // namespace op

Value RandomUniform(Value shape, DType dtype);
Value RandomNormal(Value shape, DType dtype);

}  // namespace thaw
