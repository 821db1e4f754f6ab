// Resizing, box suppression and local response normalisation.
#pragma once

#include <string_view>

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// Operands: x and the new sizes of attribute "axes". Attribute "mode": "nearest", or "linear" for
// float32. Attribute "coordinates": see PixelGrid; nearest rounds as NearestPixels does.
// A composite.
extern const OpDef kResize;

// Operands: float32 boxes [batch, n, 4], each two opposite corners; float32 scores
// [batch, classes, n]; and scalars: the most boxes to keep of a class (int64), the intersection
// over union above which a box is suppressed (0 to 1), and the score that a box must exceed.
// Gives int64 rows of batch, class and box, ordered by batch, class, falling score and box.
extern const OpDef kNonMaxSuppression;

// x / (bias + alpha * s) ^ beta, where s sums the squares of the channels at most "radius" away.
// x is [batch, channels, height, width]. A composite.
extern const OpDef kLrn;

}  // namespace op

// Where output pixel i lies among the input's pixels, when n of them become m.
enum class PixelGrid : uint8_t {
  kAsymmetric,    // i * n / m
  kHalfPixel,     // (i + 0.5) * n / m - 0.5
  kAlignCorners,  // i * (n - 1) / (m - 1)
};
// Attribute "coordinates" of a Resize. The names are ONNX's.
PixelGrid PixelGridOf(const Node& resize);
std::string_view ToString(PixelGrid grid);

// For int64 scalars n and m: the distance between output pixels, and where each lies. Both are
// float32, rounded at each step as TensorFlow rounds them.
Value PixelStep(Value n, Value m, PixelGrid grid);
Value PixelPositions(Value n, Value m, PixelGrid grid);
// The input pixel that each output pixel copies: the one at or before its position on an asymmetric
// grid, else the nearest, and of two the later.
Value NearestPixels(Value n, Value m, PixelGrid grid);

// To the nearest integer, and from a tie away from zero.
Value RoundAway(Value x);
// Integer or whole-numbered `indices` as int64, moved to the nearest of 0 to size - 1.
Value ClampIndices(Value indices, Value size);

Value Resize(Value x, const IntsOperand& sizes, const Ints& axes, std::string_view mode,
             PixelGrid grid);
Value NonMaxSuppression(Value boxes, Value scores, Value most_per_class, Value iou_threshold,
                        Value score_threshold);
Value Lrn(Value x, int64_t radius, double bias, double alpha, double beta);

}  // namespace thaw
