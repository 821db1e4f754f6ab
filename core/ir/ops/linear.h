// Matrix products, convolutions and pools. Images are channels-first: [batch, channels, space...].
#pragma once

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// Operands: a and b, each of rank 2 or more, whose leading axes broadcast. Attributes
// "transpose_a" and "transpose_b" swap an operand's last two axes first.
extern const OpDef kMatMul;

// Operands: x, weights [out, in / groups, kernel...], and optionally a bias [out].
// Attributes: those of a Window, and "groups".
extern const OpDef kConv;
// The gradient of Conv with respect to x. Operands: x, weights [in, out / groups, kernel...], and
// optionally a bias [out]. Attributes: those of a Window without "same", "groups", and
// "output_padding", each less than its stride. A spatial size n becomes
// (n - 1) * stride + (kernel - 1) * dilation + 1 + output_padding - before - after.
extern const OpDef kConvTranspose;
// Attributes: those of a Window, and "kernel". Padding is smaller than the kernel, and takes no
// part in a maximum, nor in an average or its count. AvgPool has no dilation.
extern const OpDef kMaxPool, kAvgPool;

}  // namespace op

// How a kernel moves over the spatial axes. Each list has one entry for each such axis; to the
// functions below, an empty one is all 1 or all 0.
struct Window {
  Ints strides;
  Ints dilations;
  Ints before;
  Ints after;
  // TensorFlow's SAME, in place of `before` and `after`: n positions give ceil(n / stride), and the
  // odd unit of padding goes after. A node has it only where the padding depends on an open size,
  // and never with dilation: the functions work it out, or pad first.
  bool same = false;
};

// The attributes "strides", "dilations", "before", "after" and "same" of a node.
Window WindowOf(const Node& node);

Value MatMul(Value a, Value b, bool transpose_a = false, bool transpose_b = false);
// `bias` may be null.
Value Conv(Value x, Value weights, Value bias, const Window& window, int64_t groups = 1);
Value ConvTranspose(Value x, Value weights, Value bias, const Window& window,
                    const Ints& output_padding = {}, int64_t groups = 1);
Value MaxPool(Value x, const Ints& kernel, const Window& window);
Value AvgPool(Value x, const Ints& kernel, const Window& window);

}  // namespace thaw
