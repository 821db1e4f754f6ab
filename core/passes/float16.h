// Computing in float16 where that is safe.
#pragma once

#include <span>

#include "core/ir/module.h"

namespace thaw {

// The least magnitude that rounds to infinity.
inline constexpr float kFloat16Overflow = 65520;

// Whether a tensor with this largest magnitude keeps float16's full precision.
constexpr bool FitsFloat16(float largest) {
  return largest == 0 || (largest >= 0x1p-14F && largest < kFloat16Overflow);
}

// The ops that ComputeInFloat16 may give float16 operands, and those that they decompose into.
bool SuitsFloat16(const OpDef& op);

// A float32 value that is stored in fewer bytes.
struct NarrowWeight {
  Value value;
  float largest;  // Of its magnitudes.
};

// Moves to float16 the layers that use these weights, and the harmless ops that follow
// them. The ends of every graph stay float32. Leaves unused nodes behind.
void ComputeInFloat16(Module& module, std::span<const NarrowWeight> weights);

}  // namespace thaw
