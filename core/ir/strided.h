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

// Copies the box to `out` in row-major order. The box is not empty.
void CopyOut(StridedBox box, int element_size, char* out);

// out = out OP operand, for float32 or float64, with `out` in row-major order.
void CombineInto(Tensor::Arithmetic arithmetic, DType dtype, StridedBox operand, char* out);

}  // namespace thaw
