// Resizing whole images. Positions are computed in float32 and in TensorFlow's order, since
// rounding decides which pixels are read.
#include <cfloat>
#include <numbers>
#include <optional>

#include "absl/strings/ascii.h"
#include "core/base/text.h"
#include "core/ir/ops/image.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/image_layout.h"

namespace thaw::tf {
namespace {

Value NewSizes(const OpContext& op) { return Reshape(Cast(op.Input(1, 1), DType::kInt64), {2}); }

PixelGrid GridOf(const OpContext& op) {
  const bool half_pixel = op.Bool("half_pixel_centers", false);
  if (!op.Bool("align_corners", false)) {
    return half_pixel ? PixelGrid::kHalfPixel : PixelGrid::kAsymmetric;
  }
  op.Require(!half_pixel, "has both 'align_corners' and 'half_pixel_centers'");
  return PixelGrid::kAlignCorners;
}

Values ResizeBilinear(OpContext& op) {
  return {Resize(Float32(op.Input(0, 4)), NewSizes(op), {1, 2}, "linear", GridOf(op))};
}

Values ResizeNearestNeighbor(OpContext& op) {
  return {Resize(op.Input(0, 4), NewSizes(op), {1, 2}, "nearest", GridOf(op))};
}

// The input pixels that make each output pixel along one axis. Both are float32 [taps, new size].
// A pixel outside the image is read at its edge.
struct Filter {
  Value pixels;
  Value weights;
};

// Filters the rows and then the columns. `filter_for` takes 0 or 1, and the old and new size.
Value Resample(const OpContext& op,
               absl::FunctionRef<Filter(int index, Value old_size, Value new_size)> filter_for) {
  Value x = Float32(op.Input(0, 4));
  const Value sizes = NewSizes(op);
  for (int axis = 1; axis <= 2; ++axis) {
    const Value old_size = DimOf(x, axis);
    const Filter filter = filter_for(axis - 1, old_size, At(sizes, axis - 1));
    const Value taps = Gather(x, ClampIndices(filter.pixels, old_size), axis);
    x = ReduceSum(taps * Unsqueeze(filter.weights, Iota(2, 5 - axis)), {axis});
  }
  return x;
}

// A column of 0, 1, ... up to the whole-numbered float `count`.
Value TapOffsets(Value count) {
  return Unsqueeze(Float32(Range(0, Cast(count, DType::kInt64))), {1});
}

Value Normalized(Value weights) {
  const Value total = ReduceSum(weights, {0});
  return Select(Less(Abs(total), 1000.0 * FLT_MIN), 0, weights / total);
}

// The cubic convolution kernel with slope `a` at 1, for a distance x >= 0.
Value Cubic(Value x, double a) {
  const Value near = (x * (a + 2) - (a + 3)) * x * x + 1;
  const Value far = ((x * a - 5 * a) * x + 8 * a) * x - 4 * a;
  return Select(Less(x, 1), near, Select(Less(x, 2), far, 0));
}

// With half-pixel centres this is Keys's kernel over the pixels inside the image; without, a
// sharper one that repeats the edge. TensorFlow looks both up in a table of 1024 steps.
Values ResizeBicubic(OpContext& op) {
  constexpr int kTableSteps = 1024;
  const PixelGrid grid = GridOf(op);
  return {Resample(op, [&](int, Value old_size, Value new_size) -> Filter {
    const Value positions = PixelPositions(old_size, new_size, grid);
    const Value fraction = Round((positions - Floor(positions)) * kTableSteps) / kTableSteps;
    const Value offsets = TapOffsets(ScalarLike(positions, 4)) - 1;
    const Value pixels = Floor(positions) + offsets;
    const Value distance = Abs(offsets - fraction);
    if (grid != PixelGrid::kHalfPixel) return {pixels, Cubic(distance, -0.75)};
    const Value inside = And(GreaterEqual(pixels, 0), Less(pixels, Float32(old_size)));
    return {pixels, Normalized(Select(inside, Cubic(distance, -0.5), 0))};
  })};
}

// How many input pixels make an output pixel along each axis, if those are whole numbers.
std::optional<Ints> WholeShrinkFactors(Value x, Value new_sizes) {
  const std::optional<Dims> sizes = Contents(new_sizes);
  if (!sizes) return std::nullopt;
  Ints factors;
  for (int i = 0; i < 2; ++i) {
    const Dim factor = x.dim(i + 1) / (*sizes)[i];
    if (!factor.is_static() || factor.size() < 1) return std::nullopt;
    factors.push_back(factor.size());
  }
  return factors;
}

// Each input pixel counts by how much of it the output pixel covers.
Values ResizeArea(OpContext& op) {
  const PixelGrid grid = GridOf(op);
  const std::optional<Ints> factors = WholeShrinkFactors(op.Input(0, 4), NewSizes(op));
  if (factors && grid == PixelGrid::kAsymmetric) {
    const ImageLayout layout(op, 2);
    const Value x = layout.ToIr(Float32(op.Input(0, 4)));
    return {layout.FromIr(AvgPool(x, *factors, {.strides = *factors}))};
  }
  return {Resample(op, [&](int, Value old_size, Value new_size) -> Filter {
    const Value step = PixelStep(old_size, new_size, grid);
    const Value outputs = Float32(Range(0, new_size));
    const Value start = outputs * step;
    const Value end = (outputs + 1) * step;
    const Value pixels = Floor(start) + TapOffsets(Ceil(step) + 1);
    const Value covered = Relu(Min(pixels + 1, end) - Max(pixels, start));
    return {Min(pixels, Ceil(end) - 1), covered / step};
  })};
}

template <int kRadius>
Value Lanczos(Value x) {
  const Value angle = x * std::numbers::pi;
  const Value wave = Sin(angle) * Sin(angle / kRadius) * kRadius / (angle * angle);
  return Select(Greater(x, kRadius), 0, Select(LessEqual(x, 1e-3), 1, wave));
}

Value Gaussian(Value x) { return Select(Less(x, 1.5), Exp(x * x * -2), 0); }

Value Box(Value x) { return (Sign(0.5 - x) + 1) * 0.5; }

Value Triangle(Value x) { return Relu(1 - x); }

Value KeysCubic(Value x) { return Cubic(x, -0.5); }

Value MitchellCubic(Value x) {
  const Value near = (x * (7.0 / 6) - 2) * x * x + 8.0 / 9;
  const Value far = ((x * (-7.0 / 18) + 2) * x - 10.0 / 3) * x + 16.0 / 9;
  return Select(Less(x, 1), near, Select(Less(x, 2), far, 0));
}

struct SamplingKernel {
  std::string_view name;
  double radius;
  Value (*weight)(Value distance);
};

const SamplingKernel& SamplingKernelOf(const OpContext& op) {
  static constexpr SamplingKernel kKernels[] = {
      {"lanczos1", 1, Lanczos<1>},
      {"lanczos3", 3, Lanczos<3>},
      {"lanczos5", 5, Lanczos<5>},
      {"gaussian", 1.5, Gaussian},
      {"box", 1, Box},
      {"triangle", 1, Triangle},
      {"keyscubic", 2, KeysCubic},
      {"mitchellcubic", 2, MitchellCubic},
  };
  std::string name(op.String("kernel_type", "lanczos3"));
  absl::AsciiStrToLower(&name);
  for (const SamplingKernel& kernel : kKernels) {
    if (kernel.name == name) return kernel;
  }
  Refuse(Code::kMalformedModel, Cat("has the unknown kernel type '", name, "'"));
}

// An output pixel whose centre lies outside the image is 0.
Values ScaleAndTranslate(OpContext& op) {
  const SamplingKernel& kernel = SamplingKernelOf(op);
  return {Resample(op, [&](int index, Value old_size, Value new_size) -> Filter {
    const Value size = Float32(old_size);
    const Value step = 1 / At(op.Input(2, 1), index);
    const Value centres =
        (Float32(Range(0, new_size)) + 0.5) * step - step * At(op.Input(3, 1), index);
    const Value widening = op.Bool("antialias", true) ? Max(step, 1) : ScalarLike(step, 1);
    const Value radius = widening * kernel.radius;
    const Value first = Min(Relu(Ceil(centres - radius - 0.5)), size - 1);
    const Value last = Min(Relu(Floor(centres + radius - 0.5)), size - 1);
    const Value pixels = first + TapOffsets(Min(Ceil(radius) * 2 + 1, size));
    const Value weights = kernel.weight(Abs(pixels + 0.5 - centres) * (1 / widening));
    const Value counts =
        And(LessEqual(pixels, last), And(GreaterEqual(centres, 0), LessEqual(centres, size)));
    return {Min(pixels, last), Normalized(Select(counts, weights, 0))};
  })};
}

constexpr Translator kTranslators[] = {
    {.ops = "ResizeBilinear", .translate = ResizeBilinear},
    {.ops = "ResizeNearestNeighbor", .translate = ResizeNearestNeighbor},
    {.ops = "ResizeBicubic", .translate = ResizeBicubic},
    {.ops = "ResizeArea", .translate = ResizeArea},
    {.ops = "ScaleAndTranslate", .translate = ScaleAndTranslate},
};

}  // namespace

Translators ResizeTranslators() { return kTranslators; }

}  // namespace thaw::tf
