// Loops over strided arrays: what Tensor's recorded steps come down to. Private to Tensor.
#pragma once

#include <cstdint>
#include <optional>

#include "core/ir/shape.h"
#include "core/ir/tensor.h"

namespace thaw {

// A box of elements. `strides` count elements, and may be 0 or negative.
struct StridedBox {
  const char* first;
  Ints dims;
  Ints strides;
};

Ints RowMajorStrides(const Ints& dims);

// Strides that walk the same elements in the same order under `new_dims`, if there are any.
std::optional<Ints> ReshapeStrides(const Ints& dims, const Ints& strides, const Ints& new_dims);

// Whether the elements already lie in row-major order, without gaps.
bool IsRowMajor(const StridedBox& box);

// Copies the box to `out` in row-major order. The box is not empty.
void CopyOut(StridedBox box, int element_size, char* out);

// out = in OP operand, for float32 or float64. `in` and `out` are in row-major order, and may be
// the same.
void Combine(Tensor::Arithmetic arithmetic, DType dtype, const char* in, StridedBox operand,
             char* out);

// For each float32 of `in`, an array of `dims` in row-major order, raises the element of `largest`
// that `strides` picks to its absolute value. NaN counts as the largest.
void RaiseToMagnitudes(const char* in, Ints dims, Ints strides, float* largest);

}  // namespace thaw
