// What the lowerings share to work around the runtime's kernels.
#pragma once

#include "core/targets/mslite/emitter.h"

namespace thaw::mslite {

// A primitive of one operand, whose result has that operand's element type and shape.
Value Unary(Emitter& ms, std::string_view primitive, Value x, const Attributes& attributes = {});
// The same for one of the `activation` kinds.
Value Activation(Emitter& ms, int kind, Value x, const Attributes& attributes = {});
// An arithmetic primitive, whose operands broadcast, and a comparing one.
Value Arithmetic(Emitter& ms, std::string_view primitive, Value a, Value b);
Value Comparison(Emitter& ms, std::string_view primitive, Value a, Value b);

// Whether a lowering must pass on a NaN in x. Many kernels turn it into a number. Behind a
// convolution or a matrix product they are used all the same, as the fused activations are.
bool NanMatters(Value x);
// `y`, which has the shape of x, with NaN wherever x has it, if that matters.
Value WithNanOf(Value x, Value y);

// Whether x is certain to have no elements.
bool IsEmpty(Value x);
// Whether that axis of x, or any, may have no elements. Many kernels then fail. The runtime gives
// no open dimension of an input the size 0.
bool MayBeEmpty(Value x, int64_t axis);
bool MayBeEmpty(Value x);

// An int64 scalar: the product of the sizes of axes `first` to `end` - 1.
Value SizeOfAxes(Value x, int64_t first, int64_t end);
// 0, 1, ... for an int64 scalar `count`.
Value Positions(Value count);
// The int64 positions that sort a vector into rising order; equal elements keep theirs.
Value SortingOrder(Value vector);

}  // namespace thaw::mslite
