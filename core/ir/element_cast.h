// Casting runs of elements. Private to Tensor, whose Cast gives the rules.
#pragma once

#include <cstdint>

#include "core/ir/dtype.h"

namespace thaw {

// Neither pointer need be aligned. Refuses a type that is not bool, an integer or a float.
void CastElements(DType from, const char* in, DType to, char* out, int64_t count);

// From float32, as Tensor::RoundedToInt8 does. NaN gives 0.
void RoundToInt8(const char* in, char* out, int64_t count);

}  // namespace thaw
