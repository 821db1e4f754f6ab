// Parts of a tensor, as a checkpoint stores a partitioned variable.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/tensor.h"

namespace thaw::tf {

struct Extent {
  static constexpr int64_t kAll = -1;

  int64_t start = 0;
  int64_t length = kAll;
};

// One extent for each axis.
using Box = std::vector<Extent>;

// From a serialised TensorSliceProto.
Box ReadBox(std::string_view wire);
// From RestoreV2's "4 5 0,2:-": the whole tensor's shape, which must be `dims`, and the extents.
Box ParseBox(std::string_view spec, const Ints& dims);

// `box` with a number for each length. Refuses one that does not lie within `dims`.
Box Resolved(Box box, const Ints& dims);
// The others take resolved boxes.
Ints LengthsOf(const Box& box);
std::optional<Box> Intersection(const Box& a, const Box& b);

// The key under which the checkpoint stores that part of the tensor `name`; `box` is as it was
// read.
std::string SliceKey(std::string_view name, const Box& box);

struct Piece {
  Box box;
  Tensor values;
};

// The part `box` of a piece that holds all of it.
Piece Cropped(const Piece& piece, const Box& box);
// Refuses pieces, of one type and within `box`, that do not fill it exactly. One piece is not
// copied.
Tensor Assemble(const std::vector<Piece>& pieces, const Box& box);

}  // namespace thaw::tf
