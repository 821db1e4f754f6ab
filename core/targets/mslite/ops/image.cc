// Resizing and box suppression.
#include "core/ir/ops/image.h"

#include <bit>

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/mslite/compose.h"

namespace thaw::mslite {
namespace {

// Values of Resize's fields "method" and "coordinate_transform_mode".
constexpr int kLinear = 0, kNearest = 1;
constexpr int kAsymmetric = 0, kAlignCorners = 1, kHalfPixel = 2;

// Whether the kernel gives the node's answer along `axis`.
bool KernelAgrees(const Node& node, int64_t axis) {
  const Dim size = node.output().dim(axis);
  const bool aligns_corners = PixelGridOf(node) == PixelGrid::kAlignCorners;
  // It divides 0 by 0 to place a single pixel.
  if (node.attrs().String("mode") == "linear") {
    return !aligns_corners || (size.is_static() && size.size() > 1);
  }
  // It divides by the scale where TensorFlow multiplies by the step, which is exact only thus.
  const Dim factor = size / node.input(0).dim(axis);
  return !aligns_corners && factor.is_static() &&
         std::has_single_bit(static_cast<uint64_t>(factor.size()));
}

Values LowerResize(const Node& node, Emitter& ms) {
  const Value x = node.input(0);
  const Ints& axes = node.attrs().IntList("axes");
  const std::string& mode = node.attrs().String("mode");
  const PixelGrid grid = PixelGridOf(node);
  if (x.rank() != 4) return {};
  if (axes == Ints{2, 3}) {
    return {ChannelsFirst(Resize(ChannelsLast(x), node.input(1), {1, 2}, mode, grid))};
  }
  if (axes != Ints{1, 2} || !KernelAgrees(node, 1) || !KernelAgrees(node, 2)) return {};
  int coordinates = kAsymmetric;
  if (mode == "linear" && grid == PixelGrid::kAlignCorners) coordinates = kAlignCorners;
  if (mode == "linear" && grid == PixelGrid::kHalfPixel) coordinates = kHalfPixel;
  return ms.As("Resize", {x, node.input(1)},
               {{"format", kNhwc},
                {"method", mode == "linear" ? kLinear : kNearest},
                {"coordinate_transform_mode", coordinates}});
}

// The kernel's limit is on the boxes of all classes together. With several, it keeps all that it
// can, and those past each class's limit are dropped afterwards.
Values LowerNonMaxSuppression(const Node& node, Emitter& ms) {
  const Value scores = node.input(1);
  if (IsEmpty(scores)) return {Expand(ScalarLike(node.output(), 0), {0, 3})};
  const bool has_one_class = scores.dim(0) == 1 && scores.dim(1) == 1;
  Values inputs = node.inputs();
  if (!has_one_class) inputs[2] = ScalarLike(inputs[2], INT32_MAX);
  const Type type = {DType::kInt64, Dims{Dim(), 3}};
  const Value rows = ms.Emit("NonMaxSuppression", inputs, {}, type);
  if (has_one_class) return {rows};

  const Value group = At(rows, 0, 1) * DimOf(scores, 1) + At(rows, 1, 1);
  const Value none = Expand(ScalarLike(group, 0), {SizeOfAxes(scores, 0, 2)});
  const Value sizes = ScatterNd(none, Unsqueeze(group, {1}), FullLike(group, 1), "add");
  const Value place = Positions(DimOf(rows, 0)) - Gather(CumSum(sizes, 0, true), group);
  return {Gather(rows, At(NonZero(Less(place, node.input(2))), 0))};
}

constexpr Lowering kTable[] = {
    {.op = &op::kResize, .lower = LowerResize, .types = kF32, .before_layout = true},
    {.op = &op::kNonMaxSuppression, .lower = LowerNonMaxSuppression, .types = kF32},
};

}  // namespace

Lowerings ImageLowerings() { return kTable; }

}  // namespace thaw::mslite
