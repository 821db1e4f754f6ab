// Composites that passes fuse from the arithmetic of common layers. All are for floats.
#pragma once

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// (x - mean) / sqrt(variance + epsilon) over attribute "axes". Attribute "epsilon".
extern const OpDef kStandardize;
// Standardize over the axes from attribute "first_axis" on, times operand 1, plus operand 2. Both
// have the shape of those axes.
extern const OpDef kLayerNorm;
// Standardize over the spatial axes of a channels-first x, times operand 1, plus operand 2. Both
// are [channels].
extern const OpDef kInstanceNorm;
// The same over the spatial axes and each of attribute "groups" runs of channels, with no scale.
extern const OpDef kGroupNorm;
// x / sqrt(mean(x * x) + epsilon), and x / sqrt(max(sum(x * x), epsilon)), over attribute "axes".
extern const OpDef kRmsNorm, kL2Normalize;
// x * scale + shift for a channels-first x, where both are [channels].
extern const OpDef kChannelAffine;

// With attribute "approximate", by tanh rather than erf.
extern const OpDef kGelu;
// x * Sigmoid(x), and x * HardSigmoid(x) with alpha 1/6 and beta 1/2.
extern const OpDef kSwish, kHardSwish;
// alpha * x + beta, clipped to [0, 1]. Attributes "alpha" and "beta".
extern const OpDef kHardSigmoid;
// x < 0 ? x * slope : x. The slope, operand 1, broadcasts to x.
extern const OpDef kPRelu;

// Softmax(q k * scale + mask) v along the last axis. Operands: q, k (already transposed), v, and
// optionally the mask. Attribute "scale".
extern const OpDef kAttention;

}  // namespace op

// The approximate Gelu takes the tanh of kGeluSlope * (x + kGeluCubic * x^3).
inline constexpr double kGeluSlope = 0.7978845608028654;
inline constexpr double kGeluCubic = 0.044715;

}  // namespace thaw
