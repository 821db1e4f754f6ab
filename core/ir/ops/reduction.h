// Ops that combine the elements along some axes.
//
// Here and in every family, attributes "axis" and "axes" count from 0. Only when the operand's rank
// is unknown may they be negative, and count from the end. The functions see to that.
#pragma once

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// Attributes "axes" (sorted, not empty) and "keep_dims". Over no elements they give 0, 1, the
// lowest value or -inf, the highest value or inf, and NaN. Max and Min give NaN if any element is,
// and take bool. Mean is for floats.
extern const OpDef kReduceSum, kReduceProd, kReduceMax, kReduceMin, kReduceMean;
// Attributes "axis" and "keep_dims". The first index of the extreme, as int64.
extern const OpDef kArgMax, kArgMin;
// Attributes "axis", "exclusive" and "reverse".
extern const OpDef kCumSum;
// Attribute "axis".
extern const OpDef kSoftmax, kLogSoftmax;
// Operands: x and k, an int64 vector of one element. Attributes "axis" and "largest". Gives the
// values, sorted, and their int64 indices; of equal values the lower index comes first.
extern const OpDef kTopK;

}  // namespace op

// No axes give x itself.
Value Reduce(const OpDef& reduction, Value x, const Ints& axes, bool keep_dims = false);
// Over all axes, whatever the rank, to a scalar.
Value ReduceAll(const OpDef& reduction, Value x);
Value ReduceSum(Value x, const Ints& axes, bool keep_dims = false);
Value ReduceProd(Value x, const Ints& axes, bool keep_dims = false);
Value ReduceMax(Value x, const Ints& axes, bool keep_dims = false);
Value ReduceMin(Value x, const Ints& axes, bool keep_dims = false);
Value ReduceMean(Value x, const Ints& axes, bool keep_dims = false);
Value ArgMax(Value x, int64_t axis, bool keep_dims = false);
Value ArgMin(Value x, int64_t axis, bool keep_dims = false);
Value CumSum(Value x, int64_t axis, bool exclusive = false, bool reverse = false);
Value Softmax(Value x, int64_t axis);
Value LogSoftmax(Value x, int64_t axis);
Values TopK(Value x, const IntsOperand& k, int64_t axis, bool largest = true);

}  // namespace thaw
