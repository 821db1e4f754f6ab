// The discrete Fourier transform.
#pragma once

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// The forward transform along attribute "axis". The operand is float32 or float64 of known rank,
// with a last axis of 1 for real numbers or of 2 for complex ones; the result's is 2. Attribute
// "one_sided", for real numbers, keeps the first n / 2 + 1 frequencies. A composite.
extern const OpDef kDft;

}  // namespace op

Value Dft(Value x, int64_t axis, bool one_sided = false);

}  // namespace thaw
