// Between float32 and the 8-bit codes that stand for it.
//
// Operands: x or the uint8 codes; a float32 scale; and a uint8 zero point. The last two are
// constants of one shape, which broadcasts against the first and has at most one axis longer than
// 1. Dequantize also takes int8 codes with an int8 zero point. The type of the codes that Quantize
// gives has their Quantization.
#pragma once

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// Both are composites.
// x / scale, rounded to even, plus the zero point, held within the type. NaN gives any code.
extern const OpDef kQuantize;
// (code - zero point) * scale.
extern const OpDef kDequantize;

}  // namespace op

Value Quantize(Value x, Value scale, Value zero_point);
Value Dequantize(Value codes, Value scale, Value zero_point);

// The axis along which the node's scale varies, counted from the end; 0 if it has one scale.
int64_t ScaledAxis(const Node& node);

}  // namespace thaw
