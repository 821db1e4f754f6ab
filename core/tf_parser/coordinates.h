// Arithmetic on shapes and positions, shared by the translators of array ops.
#pragma once

#include "absl/functional/function_ref.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {

// Lists of axes, one after another.
Ints Joined(Ints first, const Ints& second, const Ints& third = {});

// The length of a vector, if it is static.
std::optional<int> StaticLength(Value vector);
// Input `index`, which TensorFlow accepts only with an axis for each row of `per_axis`.
Value InputWithAxesOf(const OpContext& op, int index, Value per_axis);
// An attribute that says how many outputs there are.
int64_t PartCount(const OpContext& op, std::string_view attribute, int64_t least);
// Gives `result` with what a translator knows of its shape, and inference cannot see.
Value WithShape(Value result, const Shape& shape);

// As OnAxis, for an axis of x. A constant axis of an unknown rank is passed as it is.
Values OnAxisOf(Value x, Value axis, absl::FunctionRef<Values(int axis)> build);

// 0, 1, ... for each index of an axis.
Value Positions(Value x, int64_t axis = 0);
// `x` with `count` more axes of size 1 at its end.
Value WithTrailingAxes(Value x, int count);
// The number of elements of a shape, as a scalar.
Value Volume(Value shape);
// How many elements lie between neighbours along each axis of a row-major shape.
Value Strides(Value shape);
// The row-major position of the coordinates along the last axis, and back.
Value Ravel(Value coordinates, Value shape);
Value Unravel(Value positions, Value shape);
// The positions of the true elements of a vector.
Value TruePositions(Value mask);

// The largest of a vector of sizes; 0 if it has none.
Value Largest(Value sizes);
// How often each of 0 to `limit` - 1 occurs in a vector that holds no others.
Value Occurrences(Value ids, Value limit);
// From the lengths of rows that lie end to end to their bounds: 0, and where each row ends.
Value RowSplits(Value lengths);
Value RowLengths(Value splits);
// For each element of such rows, its row.
Value RowIds(Value splits);

// x with its slices at the indices `rows` of axis 0 replaced. Of a repeated index the last counts.
Value Overwrite(Value x, Value rows, Value slices);

// Transpose, for a permutation that may be computed, even in its length.
Value TransposeBy(Value x, Value perm);

}  // namespace thaw::tf
