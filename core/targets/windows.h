// Convolutions and pools out of slices, for the types and paddings that a runtime lacks.
#pragma once

#include "core/ir/ops/linear.h"

namespace thaw {

// x with the padding of `window`, whether that is explicit or SAME.
Value PadForWindow(Value x, const Ints& kernel, const Window& window, const Operand& fill);

// Each has the result of `node`. The kernel's size must be static.
Value ConvBySlices(const Node& node);
Value ConvTransposeByConv(const Node& node);
Value MaxPoolBySlices(const Node& node);
Value AvgPoolBySlices(const Node& node);

// Of a convolution; null if it has none.
Value BiasOf(const Node& node);
// The spatial sizes of the node's kernel, with -1 for one that is open.
Ints KernelOf(const Node& node);

}  // namespace thaw
