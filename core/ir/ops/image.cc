#include "core/ir/ops/image.h"

#include <cmath>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/ir/formulas.h"
#include "core/ir/infer.h"
#include "core/ir/ops.h"

namespace thaw {
namespace {

Value ToFloat(Value x) { return Cast(x, DType::kFloat32); }

Types InferResize(const Node& node) {
  const Value x = node.input(0);
  const Ints& axes = node.attrs().IntList("axes");
  const std::string& mode = node.attrs().String("mode");
  Expect(node, mode == "nearest" || (mode == "linear" && x.dtype() == DType::kFloat32),
         "the mode must be nearest, or linear for float32");
  PixelGridOf(node);
  ExpectRank(node, node.input(1), 1);
  const Shape sizes = Unify(ShapeFrom(node.input(1)), Shape::OfRank(static_cast<int>(axes.size())));
  Shape shape = x.shape();
  for (int i = 0; i < sizes.rank(); ++i) {
    Expect(node, sizes[i] != 0 && shape[axes[i]] != 0, "sizes must be positive");
    shape[axes[i]] = sizes[i];
  }
  return OneResult(x.dtype(), shape);
}

Value InterpolateAxis(Value x, int64_t axis, Value size, PixelGrid grid) {
  const Value old_size = DimOf(x, axis);
  const Value positions = PixelPositions(old_size, size, grid);
  const Value low = Gather(x, ClampIndices(Floor(positions), old_size), axis);
  const Value high = Gather(x, ClampIndices(Ceil(positions), old_size), axis);
  Ints shape(x.rank() - axis, 1);
  shape[0] = -1;
  return low + (high - low) * Reshape(positions - Floor(positions), shape);
}

Values DecomposeResize(const Node& node) {
  const Ints& axes = node.attrs().IntList("axes");
  const PixelGrid grid = PixelGridOf(node);
  Value x = node.input(0);
  for (int64_t i = std::ssize(axes) - 1; i >= 0; --i) {
    const Value size = At(node.input(1), i);
    x = node.attrs().String("mode") == "linear"
            ? InterpolateAxis(x, axes[i], size, grid)
            : Gather(x, NearestPixels(DimOf(x, axes[i]), size, grid), axes[i]);
  }
  return {x};
}

Types InferNonMaxSuppression(const Node& node) {
  const Value boxes = node.input(0);
  const Value scores = node.input(1);
  ExpectRank(node, boxes, 3);
  ExpectRank(node, scores, 3);
  for (int i = 2; i < 5; ++i) ExpectRank(node, node.input(i), 0);
  Expect(node,
         SharedDType(node, {boxes, scores, node.input(3), node.input(4)}) == DType::kFloat32 &&
             node.input(2).dtype() == DType::kInt64,
         "needs float32 boxes, scores and thresholds, and an int64 count");
  if (scores.has_rank()) Unify(boxes.shape(), Shape({scores.dim(0), scores.dim(2), 4}));
  return OneResult(DType::kInt64, Shape::Of({-1, 3}));
}

Types InferLrn(const Node& node) {
  ExpectRank(node, node.input(0), 4);
  const int64_t radius = node.attrs().Int("radius");
  Expect(node, IsFloat(node.input(0).dtype()), "needs floats");
  Expect(node, radius >= 0 && radius < INT32_MAX / 2, "the radius is out of range");
  return SameAsInput(node);
}

Values DecomposeLrn(const Node& node) {
  const Attributes& attrs = node.attrs();
  const Value x = node.input(0);
  const Value channels = DimOf(x, 1);
  const Value radius = Min(channels, attrs.Int("radius"));
  const Value neighbours = Unsqueeze(Range(0, radius * 2 + 1), {1}) + Range(0, channels);
  const Value sums = ReduceSum(Gather(Pad(x * x, {radius}, {radius}, {1}), neighbours, 1), {1});
  return {x * Pow(sums * attrs.Float("alpha") + attrs.Float("bias"), -attrs.Float("beta"))};
}

}  // namespace

namespace op {

const OpDef kResize = {.name = "Resize",
                       .min_inputs = 2,
                       .infer = InferResize,
                       .axes = AxisUse::kAlongAxes,
                       .decompose = DecomposeResize};
const OpDef kNonMaxSuppression = {
    .name = "NonMaxSuppression", .min_inputs = 5, .infer = InferNonMaxSuppression};
const OpDef kLrn = {.name = "Lrn", .infer = InferLrn, .decompose = DecomposeLrn};

}  // namespace op

OpTable ImageOps() {
  static constexpr const OpDef* kOps[] = {&op::kResize, &op::kNonMaxSuppression, &op::kLrn};
  return kOps;
}

std::string_view ToString(PixelGrid grid) {
  constexpr std::string_view kNames[] = {"asymmetric", "half_pixel", "align_corners"};
  return kNames[static_cast<int>(grid)];
}

PixelGrid PixelGridOf(const Node& resize) {
  const std::string& name = resize.attrs().String("coordinates");
  for (const PixelGrid grid :
       {PixelGrid::kAsymmetric, PixelGrid::kHalfPixel, PixelGrid::kAlignCorners}) {
    if (name == ToString(grid)) return grid;
  }
  Refuse(Code::kUnsupportedForm, Cat("Resize: unknown coordinates '", name, "'"));
}

Value PixelStep(Value n, Value m, PixelGrid grid) {
  if (grid != PixelGrid::kAlignCorners) return ToFloat(n) / ToFloat(m);
  // A single output pixel has no corners to align.
  const Value spare = Min(m - 1, 1);
  return ToFloat(n - spare) / ToFloat(m - spare);
}

Value PixelPositions(Value n, Value m, PixelGrid grid) {
  const Value pixels = ToFloat(Range(0, m));
  const Value step = PixelStep(n, m, grid);
  return grid == PixelGrid::kHalfPixel ? (pixels + 0.5) * step - 0.5 : pixels * step;
}

Value NearestPixels(Value n, Value m, PixelGrid grid) {
  if (grid == PixelGrid::kAlignCorners) {
    return ClampIndices(RoundAway(PixelPositions(n, m, grid)), n);
  }
  const Value pixels = ToFloat(Range(0, m));
  // The cast to an index rounds down.
  return ClampIndices(
      (grid == PixelGrid::kHalfPixel ? pixels + 0.5 : pixels) * PixelStep(n, m, grid), n);
}

Value RoundAway(Value x) {
  // Adding a whole half would carry the float just below it up.
  const double almost_half = 0.5 - std::ldexp(1.0, -FormatOf(x.dtype()).fraction_bits - 2);
  return Sign(x) * Floor(Abs(x) + almost_half);
}

Value ClampIndices(Value indices, Value size) {
  return Max(Min(Cast(indices, DType::kInt64), size - 1), 0);
}

Value Resize(Value x, const IntsOperand& sizes, const Ints& axes, std::string_view mode,
             PixelGrid grid) {
  const Value new_sizes = sizes.In(x.module());
  Dims old_sizes;
  for (const int64_t axis : axes) old_sizes.push_back(x.dim(axis));
  if (Contents(new_sizes) == old_sizes) return x;
  return Make(op::kResize, {x, new_sizes},
              {{"axes", NormalAxes(x, axes)}, {"mode", mode}, {"coordinates", ToString(grid)}});
}

Value NonMaxSuppression(Value boxes, Value scores, Value most_per_class, Value iou_threshold,
                        Value score_threshold) {
  return Make(op::kNonMaxSuppression,
              {boxes, scores, most_per_class, iou_threshold, score_threshold});
}

Value Lrn(Value x, int64_t radius, double bias, double alpha, double beta) {
  return Make(op::kLrn, {x},
              {{"radius", radius}, {"bias", bias}, {"alpha", alpha}, {"beta", beta}});
}

}  // namespace thaw
