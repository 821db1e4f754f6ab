// Ops that read or change a shape, for every element type. Shapes and sizes are int64.
#pragma once

#include "core/ir/builder.h"

namespace thaw {
namespace op {

extern const OpDef kShape;
// Operands: x and the new shape, in which one -1 stands for the rest. A 0 is a size, unless
// attribute "zero_copies" is set: then it is the size of the same axis of x.
extern const OpDef kReshape;
// Attribute "axes", sorted and not empty: of the operand for Squeeze, of the result for Unsqueeze.
extern const OpDef kSqueeze, kUnsqueeze;
// Attribute "perm": axis i of the result is axis perm[i] of the operand.
extern const OpDef kTranspose;
// Operands: x and a shape, which broadcast against each other.
extern const OpDef kExpand;
// Operands: scalars start, limit and step. Element i is start + i * step.
extern const OpDef kRange;

}  // namespace op

// An int64 vector: the whole shape, or the sizes of axes `first` to `end` - 1, which count as the
// bounds of a Python slice do. These serve an unknown rank too.
Value ShapeOf(Value x);
Value ShapeOf(Value x, int64_t first, int64_t end = INT64_MAX);
// int64 scalars.
Value DimOf(Value x, int64_t axis);
Value RankOf(Value x);
Value SizeOf(Value x);

Value Reshape(Value x, const IntsOperand& shape);
// To one axis.
Value Flatten(Value x);
Value Squeeze(Value x, const Ints& axes);
Value Unsqueeze(Value x, const Ints& axes);
Value Transpose(Value x, const Ints& perm);
// Takes axis `from` out, and puts it back so that it is axis `to`.
Value MoveAxis(Value x, int64_t from, int64_t to);
Value Expand(Value x, const IntsOperand& shape);
// A tensor with the shape and element type of `like`, filled with `value`.
Value FullLike(Value like, double value);
// At least one operand is a value.
Value Range(const Operand& start, const Operand& limit, const Operand& step = 1);

}  // namespace thaw
