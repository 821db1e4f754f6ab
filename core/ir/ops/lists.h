// Lists of tensors (see Type::list). A list is a value: a write gives a new one. Its elements may
// differ in shape, and may be unset.
//
// Lengths and indices are int32 or int64 scalars. A shape hint is an int64 vector with -1 for each
// size that it leaves open, or the scalar -1, which leaves the rank open too. It holds for the
// elements that are set; only a leading size that comes at run time need not.
#pragma once

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// Operands: a length and a shape hint. Attribute "dtype". No element is set. The shape in the
// result's type is that of the hint.
extern const OpDef kNewList;
// An int64 scalar.
extern const OpDef kListLength;
// Operands: a list and a shape hint. The shape of the zeros that an unset element reads as. Each
// size is that of this hint, or else of the list's own, or else of any element that is set, or else
// 0.
extern const OpDef kListElementShape;
// Operands: a list, an index in range, and a shape hint.
extern const OpDef kListGet;
// Operands: a list, an index and a tensor. With attribute "grows" the index may lie past the end,
// and the elements before it are unset.
extern const OpDef kListSet;
// Operands: a list, an index, and a tensor whose rows are set from that index on. Attribute
// "grows".
extern const OpDef kListSetRows;
// Operands: a list and a length. Drops elements from the end, or adds unset ones.
extern const OpDef kListResize;
// Operands: a list whose elements share one shape, and a shape hint. Stacks them along a new axis
// 0.
extern const OpDef kListStack;

}  // namespace op

// The hint that says all that is static in `shape`.
Value ShapeHint(Module& module, const Shape& shape);
// The sizes of `hint`, and where it leaves one open, that of `fallback`.
Value FillHint(Value hint, Value fallback);

Value NewList(DType dtype, Value length, Value hint);
Value ListLength(Value list);
Value ListElementShape(Value list, Value hint);
Value ListGet(Value list, Value index, Value hint);
Value ListSet(Value list, Value index, Value element, bool grows);
Value ListSetRows(Value list, Value first, Value rows, bool grows);
Value ListResize(Value list, Value length);
Value ListStack(Value list, Value hint);

}  // namespace thaw
