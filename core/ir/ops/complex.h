// Between complex numbers and their parts. SplitComplex leaves none of these ops.
#pragma once

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// Operands: the real and the imaginary part, float32 or float64, which broadcast.
extern const OpDef kComplex;
extern const OpDef kReal, kImag;

}  // namespace op

// The type of a complex type's parts; any other type itself.
DType PartType(DType type);

Value Complex(Value real, Value imag);
// A real x as a number of the given type, real or complex.
Value AsType(Value x, DType type);
// These three take real numbers too.
Value Real(Value x);
Value Imag(Value x);
Value Conj(Value x);

}  // namespace thaw
