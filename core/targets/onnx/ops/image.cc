// Resizing, box suppression and local response normalisation.
#include "core/ir/ops/image.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "core/ir/ops.h"
#include "core/ir/ops/layers.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

constexpr int kResizeAxesOpset = 18;

// How many times larger each axis becomes, if those are all whole numbers.
std::optional<Ints> WholeFactors(const Node& node) {
  const Value x = node.input(0);
  Ints factors(x.rank(), 1);
  for (const int64_t axis : node.attrs().IntList("axes")) {
    const Dim factor = node.output().dim(axis) / x.dim(axis);
    if (!factor.is_static() || factor.size() < 1 || factor.size() > 1024) return std::nullopt;
    factors[axis] = factor.size();
  }
  return factors;
}

// The pixel that ONNX Runtime picks. It divides by the scale where TensorFlow multiplies by the
// step, and the two round differently.
int64_t RuntimesNearestPixel(int64_t pixel, int64_t old_size, int64_t new_size, PixelGrid grid) {
  const auto i = static_cast<float>(pixel);
  const auto n = static_cast<float>(old_size);
  const auto m = static_cast<float>(new_size);
  float nearest = std::floor(i / (m / n));
  if (grid == PixelGrid::kHalfPixel) nearest = std::round((i + 0.5F) / (m / n) - 0.5F);
  if (grid == PixelGrid::kAlignCorners) nearest = m == 1 ? 0 : std::round(i * (n - 1) / (m - 1));
  return std::clamp<int64_t>(static_cast<int64_t>(nearest), 0, old_size - 1);
}

// Whether the runtime, told to use the grid `written`, copies the very pixels that the node does.
bool PicksSamePixels(const Node& node, int64_t axis, PixelGrid written) {
  const Value x = node.input(0);
  const PixelGrid grid = PixelGridOf(node);
  const Dim old_size = x.dim(axis);
  const Dim new_size = node.output().dim(axis);
  if (!old_size.is_static() || !new_size.is_static()) {
    // Powers of two are exact, and with a small whole factor no centre lies near a pixel's edge.
    const Dim factor = new_size / old_size;
    if (!factor.is_static() || grid == PixelGrid::kAlignCorners) return false;
    return std::has_single_bit(static_cast<uint64_t>(factor.size())) ||
           (grid == PixelGrid::kHalfPixel && factor.size() <= 16);
  }
  const std::optional<Ints> pixels = ConstantInts(NearestPixels(
      DimOf(x, axis), ScalarLike(node.input(1), static_cast<double>(new_size.size())), grid));
  if (!pixels) return false;
  for (int64_t i = 0; i < new_size.size(); ++i) {
    if ((*pixels)[i] != RuntimesNearestPixel(i, old_size.size(), new_size.size(), written)) {
      return false;
    }
  }
  return true;
}

// The grid with which ONNX's Resize gives the node's answer, if there is one.
std::optional<PixelGrid> NativeGrid(const Node& node, bool has_whole_factors) {
  constexpr TypeSet kNearestTypes = {DType::kFloat32, DType::kInt32, DType::kInt8, DType::kUInt8};
  const Value x = node.input(0);
  Ints axes = node.attrs().IntList("axes");
  std::sort(axes.begin(), axes.end());
  PixelGrid grid = PixelGridOf(node);
  if (x.rank() != 4 || (axes != Ints{1, 2} && axes != Ints{2, 3})) return std::nullopt;
  if (node.attrs().String("mode") == "linear") return grid;
  // This then means the same, and is what the runtime's fast paths look for.
  if (has_whole_factors && grid == PixelGrid::kHalfPixel) grid = PixelGrid::kAsymmetric;
  const auto agrees = [&](int64_t axis) { return PicksSamePixels(node, axis, grid); };
  if (!kNearestTypes.Has(x.dtype()) || !std::all_of(axes.begin(), axes.end(), agrees)) {
    return std::nullopt;
  }
  return grid;
}

// Whether the runtime may move a Transpose to or from channels-first down through the Resize. It
// moves no other. It then fails to load a linear one whose axes are no longer an image's, and any
// that names its axes.
bool FollowsTranspose(const Node& resize, bool to_channels_first) {
  constexpr size_t kReach = 64;
  const Ints perm = to_channels_first ? Ints{0, 3, 1, 2} : Ints{0, 2, 3, 1};
  Values reached = {resize.input(0)};
  for (size_t i = 0; i < std::min(reached.size(), kReach); ++i) {
    const Node& node = reached[i].node();
    if (node.Is(op::kTranspose) && node.attrs().IntList("perm") == perm) return true;
    const bool stops_it = node.Is(op::kConv) || node.Is(op::kConvTranspose) ||
                          node.Is(op::kMatMul) || node.Is(op::kAvgPool) ||
                          node.Is(op::kInstanceNorm) || node.Is(op::kShape);
    if (stops_it) continue;
    reached.insert(reached.end(), node.inputs().begin(), node.inputs().end());
  }
  return false;
}

Values LowerResize(const Node& node, Emitter& onnx) {
  const std::optional<Ints> factors = WholeFactors(node);
  const std::optional<PixelGrid> grid = NativeGrid(node, factors.has_value());
  if (!grid) return node.op().decompose(node);

  const std::string& mode = node.attrs().String("mode");
  const bool is_channels_first = Contains(node.attrs().IntList("axes"), 3);
  const bool may_lose_its_axes = FollowsTranspose(node, !is_channels_first);
  if (mode == "linear" && may_lose_its_axes) return node.op().decompose(node);
  const Value x = node.input(0);
  Attributes attributes = {{"mode", mode}, {"coordinate_transformation_mode", ToString(*grid)}};
  if (mode == "nearest") {
    attributes = attributes.With(
        {"nearest_mode", *grid == PixelGrid::kAsymmetric ? "floor" : "round_prefer_ceil"});
  }
  if (factors) {
    const Value scales = Constant(x.module(), Tensor::FromInts(DType::kFloat32, {4}, *factors));
    return onnx.As("Resize", {x, Value(), scales}, attributes);
  }
  const Ints& axes = node.attrs().IntList("axes");
  Value sizes = axes[0] < axes[1] ? node.input(1) : Reverse(node.input(1), {0});
  const int64_t first = std::min(axes[0], axes[1]);
  sizes = IntsOperand({ShapeOf(x, 0, first), sizes, ShapeOf(x, first + 2)}).In(x.module());
  // With "axes", ONNX's shape inference fails unless it can read the sizes.
  const bool is_readable = node.input(1).constant() != nullptr && node.graph().parent() == nullptr;
  if (sizes.constant() == nullptr && is_readable && onnx.opset() >= kResizeAxesOpset &&
      !may_lose_its_axes && !FollowsTranspose(node, is_channels_first)) {
    return onnx.As("Resize", {x, Value(), Value(), node.input(1)}, attributes.With({"axes", axes}));
  }
  return onnx.As("Resize", {x, Value(), Value(), sizes}, attributes);
}

Values LowerNonMaxSuppression(const Node& node, Emitter& onnx) {
  Values inputs = node.inputs();
  for (int i = 2; i < 5; ++i) inputs[i] = Unsqueeze(inputs[i], {0});
  return onnx.As("NonMaxSuppression", inputs);
}

// The runtime takes only a positive alpha and beta.
Values LowerLrn(const Node& node, Emitter& onnx) {
  const Attributes& attrs = node.attrs();
  if (!(attrs.Float("alpha") > 0 && attrs.Float("beta") > 0)) return node.op().decompose(node);
  const int64_t size = 2 * attrs.Int("radius") + 1;
  return onnx.As("LRN", node.inputs(),
                 {{"size", size},
                  {"alpha", attrs.Float("alpha") * static_cast<double>(size)},
                  {"beta", attrs.Float("beta")},
                  {"bias", attrs.Float("bias")}});
}

constexpr Lowering kTable[] = {
    {.op = &op::kResize, .lower = LowerResize},
    {.op = &op::kNonMaxSuppression, .lower = LowerNonMaxSuppression, .types = kF32},
    {.op = &op::kLrn, .lower = LowerLrn, .types = kF32},
};

}  // namespace

Lowerings ImageLowerings() { return kTable; }

}  // namespace thaw::onnx
