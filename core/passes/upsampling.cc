// Recognises nearest-neighbour upsampling that is spelt as repeating rows and columns, as Keras 3
// does. As one Resize it works in any layout, and needs no transposes around it.
#include <bit>
#include <optional>

#include "core/ir/ops.h"
#include "core/ir/ops/image.h"
#include "core/passes/axis_groups.h"
#include "core/passes/matching.h"
#include "core/passes/rules.h"

namespace thaw {
namespace {

// A Tile that repeats each element of an image along `axis`, by way of a new axis after that one.
struct Repeat {
  const Node* tile;
  int64_t axis;
  int64_t factor;
  Dims before;  // The image's sizes.
  Dims after;
};

// Resize finds its pixels in float32, which must not round one into its neighbour.
bool IsExactAsResize(const Dim& size, int64_t factor) {
  constexpr int64_t kMostPixels = 1 << 20;
  if (size.is_static()) return size.size() > 0 && size.size() <= kMostPixels / factor;
  return std::has_single_bit(static_cast<uint64_t>(factor));
}

// The repeat that leads to `user` through reshapes, and serves nothing else.
std::optional<Repeat> RepeatBefore(const Node& user) {
  const Node* node = &user;
  do {
    if (!IsPrivateTo(node->input(0), *node)) return std::nullopt;
    node = &node->input(0).node();
  } while (IsReshape(*node));
  if (!node->Is(op::kTile) || !node->input(0).has_rank()) return std::nullopt;
  const std::optional<Ints> counts = ConstantInts(node->input(1));
  if (!counts || counts->size() != 5) return std::nullopt;
  Dims sizes = node->input(0).shape().dims();
  for (int64_t axis = 1; axis < 4; ++axis) {
    const int64_t factor = (*counts)[axis + 1];
    Ints only_this(5, 1);
    only_this[axis + 1] = factor;
    if (factor < 2 || *counts != only_this || sizes[axis + 1] != 1) continue;
    if (!IsExactAsResize(sizes[axis], factor)) return std::nullopt;
    sizes.erase(sizes.begin() + axis + 1);
    Repeat repeat = {.tile = node, .axis = axis, .factor = factor, .before = sizes, .after = sizes};
    repeat.after[axis] = sizes[axis] * factor;
    return repeat;
  }
  return std::nullopt;
}

// A repeat along one axis alone stays: attention shares its heads so, and a Tile copies faster.
bool FuseUpsampling(Node& node, Rewriter& rewriter) {
  if (node.output().dtype() != DType::kFloat32) return rewriter.Decline("it is no float image");
  const std::optional<Repeat> columns = RepeatBefore(node);
  const std::optional<Repeat> rows = columns ? RepeatBefore(*columns->tile) : std::nullopt;
  if (!columns || !rows || rows->axis + 1 != columns->axis || rows->after != columns->before ||
      node.output().shape() != Shape(columns->after)) {
    return rewriter.Decline("it does not end repeats of rows and then columns");
  }
  const Value image = Squeeze(rows->tile->input(0), {rows->axis + 1});
  const Values sizes = {DimOf(image, rows->axis) * rows->factor,
                        DimOf(image, columns->axis) * columns->factor};
  return rewriter.Replace(
      node, Resize(image, sizes, {rows->axis, columns->axis}, "nearest", PixelGrid::kHalfPixel));
}

}  // namespace

Rules UpsamplingRules() { return {{"fuse-upsampling", {&op::kReshape}, FuseUpsampling}}; }

}  // namespace thaw
