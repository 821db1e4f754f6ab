// Sampling images at computed positions: crops and projective transforms.
#include "core/base/text.h"
#include "core/ir/ops/image.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// A batch of images, read pixel by pixel.
class Pixels {
 public:
  // `image_indices` says which image each result reads.
  Pixels(Value images, Value image_indices)
      : height_(DimOf(images, 1)),
        width_(DimOf(images, 2)),
        pixels_(Reshape(images, {DimOf(images, 0) * height_ * width_, DimOf(images, 3)})),
        first_rows_(Unsqueeze(image_indices * height_, {1, 2})) {}

  // `y` and `x` are whole floats that broadcast to [results, rows, columns]. Beyond the image, its
  // edge is read.
  Value At(Value y, Value x) const {
    return Gather(pixels_,
                  (first_rows_ + ClampIndices(y, height_)) * width_ + ClampIndices(x, width_));
  }

  // Whether the image has that position, with an axis for the channels.
  Value Has(Value y, Value x) const {
    return Unsqueeze(And(Within(y, height_), Within(x, width_)), {3});
  }

 private:
  static Value Within(Value position, Value size) {
    return And(GreaterEqual(position, 0), LessEqual(position, Float32(size - 1)));
  }

  Value height_;
  Value width_;
  Value pixels_;
  Value first_rows_;
};

// [boxes, count]: evenly spaced positions between two edges, which are fractions of the image.
// A single one lies midway.
Value CropPositions(Value from, Value to, Value size, Value count) {
  const Value last = Float32(size - 1);
  const Value step = (to - from) * last / Float32(Max(count - 1, 1));
  const Value first = Select(Greater(count, 1), from, (from + to) * 0.5) * last;
  return first + Float32(Range(0, count)) * step;
}

Values CropAndResize(OpContext& op) {
  const Value images = op.Input(0, 4);
  const Value boxes = op.Input(1, 2);
  const Value sizes = Cast(op.Input(3, 1), DType::kInt64);
  const Pixels pixels(images, Cast(op.Input(2, 1), DType::kInt64));
  const auto positions = [&](int i) {
    return CropPositions(SliceAxis(boxes, 1, i, i + 1), SliceAxis(boxes, 1, i + 2, i + 3),
                         DimOf(images, i + 1), At(sizes, i));
  };
  const Value y = Unsqueeze(positions(0), {2});
  const Value x = Unsqueeze(positions(1), {1});
  const std::string_view method = op.String("method", "bilinear");
  Value crops;
  if (method == "nearest") {
    crops = Float32(pixels.At(RoundAway(y), RoundAway(x)));
  } else {
    op.Require(method == "bilinear", Cat("has the unknown method '", method, "'"));
    const auto between = [](Value position, absl::FunctionRef<Value(Value)> read) {
      const Value whole = Floor(position);
      const Value low = read(whole);
      return low + (read(Ceil(position)) - low) * Unsqueeze(position - whole, {3});
    };
    crops = between(y, [&](Value row) {
      return between(x, [&](Value column) { return Float32(pixels.At(row, column)); });
    });
  }
  return {Select(pixels.Has(y, x), crops, op.Float("extrapolation_value", 0))};
}

// Brings a position beyond the image back into it, as attribute "fill_mode" says.
Value FoldBack(const OpContext& op, Value position, Value image_size) {
  const std::string_view mode = op.String("fill_mode", "CONSTANT");
  if (mode == "CONSTANT") return position;
  const Value size = Float32(image_size);
  const Value last = size - 1;
  const Value distance = Abs(position);
  Value below = position;
  Value above = position;
  if (mode == "REFLECT") {
    const Value period = size * 2;
    const Value rest = distance - period * Floor(distance / period);
    below = Select(Greater(rest, size), period - rest, rest - 1);
    above = Select(Less(rest, size), rest, period - rest - 1);
  } else if (mode == "WRAP") {
    // TensorFlow counts the turns by one pixel less than it then moves.
    const Value turns = Floor(distance / Max(last, 1));
    below = position + size * (turns + 1);
    above = position - size * turns;
  } else {
    op.Require(mode == "NEAREST", Cat("has the unknown fill mode '", mode, "'"));
  }
  const Value moved =
      Select(Less(position, 0), below, Select(Greater(position, last), above, position));
  return Min(Relu(moved), last);
}

// Each transform is the first eight entries of a 3x3 matrix that maps output to input positions.
Values ImageProjectiveTransform(OpContext& op) {
  const Value images = op.Input(0, 4);
  const Value transforms = op.Input(1, 2);
  const Value sizes = Cast(op.Input(2, 1), DType::kInt64);
  const Value fill =
      op.input_count() > 3 ? Cast(op.Input(3, 0), images.dtype()) : ScalarLike(images, 0);
  const Value rows = Unsqueeze(Float32(Range(0, At(sizes, 0))), {1});
  const Value columns = Float32(Range(0, At(sizes, 1)));
  const auto entry = [&](int i) { return Unsqueeze(At(transforms, i, 1), {1, 2}); };
  const auto linear = [&](int i) { return entry(i) * columns + entry(i + 1) * rows; };
  const Value depth = linear(6) + 1;
  const Value x = FoldBack(op, (linear(0) + entry(2)) / depth, DimOf(images, 2));
  const Value y = FoldBack(op, (linear(3) + entry(5)) / depth, DimOf(images, 1));

  const Pixels pixels(images, Range(0, DimOf(images, 0)));
  const auto read = [&](Value row, Value column) {
    return Select(pixels.Has(row, column), pixels.At(row, column), fill);
  };
  const std::string_view interpolation = op.String("interpolation");
  Value warped;
  if (interpolation == "NEAREST") {
    warped = read(RoundAway(y), RoundAway(x));
  } else {
    op.Require(interpolation == "BILINEAR",
               Cat("has the unknown interpolation '", interpolation, "'"));
    const auto between = [](Value position, absl::FunctionRef<Value(Value)> sample) {
      const Value low = Floor(position);
      const Value high = low + 1;
      return Unsqueeze(high - position, {3}) * sample(low) +
             Unsqueeze(position - low, {3}) * sample(high);
    };
    warped = between(y, [&](Value row) {
      return between(x, [&](Value column) { return Float32(read(row, column)); });
    });
  }
  return {Select(Unsqueeze(Equal(depth, 0), {3}), fill, Cast(warped, images.dtype()))};
}

constexpr Translator kTranslators[] = {
    {.ops = "CropAndResize", .translate = CropAndResize},
    {.ops = "ImageProjectiveTransformV2 ImageProjectiveTransformV3",
     .translate = ImageProjectiveTransform},
    {.ops = "SampleDistortedBoundingBox SampleDistortedBoundingBoxV2",
     .outputs = "begin size bboxes",
     .limits =
         "it draws random crops for training until one fits, from a generator that ONNX lacks",
     .remedy = "export the model without its augmentation, or name the cropped image in --inputs"},
};

}  // namespace

Translators WarpTranslators() { return kTranslators; }

}  // namespace thaw::tf
