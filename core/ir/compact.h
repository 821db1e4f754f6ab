// Float32 weights that a writer may store in fewer bytes.
//
// Such a tensor reads as the float32 values that its compact form stands for, and keeps that form
// when it is transposed, sliced or reshaped. So a target lowers it as any other constant.
#pragma once

#include <optional>

#include "core/ir/tensor.h"

namespace thaw {

// Each value as the nearest float16.
Tensor CompactedToFloat16(const Tensor& weights);
// Each value as the nearest int8 multiple of its scale. `scales` broadcasts to the weights.
Tensor CompactedToInt8(const Tensor& weights, const Tensor& scales);

// The float16 or int8 elements of a tensor that has a compact form.
std::optional<Tensor> CompactCodes(const Tensor& tensor);
// For a tensor with int8 codes: the scale of each index of `axis`, if each has only one.
std::optional<Tensor> ScalesAlong(const Tensor& tensor, int axis);

}  // namespace thaw
