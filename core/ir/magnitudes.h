// The ranges of weights, found without copying them.
#pragma once

#include <span>
#include <vector>

#include "core/ir/tensor.h"

namespace thaw {

// A float32 tensor, and the axis whose indices are its channels.
struct Channels {
  Tensor tensor;
  int axis;
};

// For each channel of each, its largest absolute value; NaN if it holds one.
std::vector<std::vector<float>> LargestMagnitudes(std::span<const Channels> all, int threads);
// The same of a whole float32 tensor.
float LargestMagnitude(const Tensor& tensor);

}  // namespace thaw
