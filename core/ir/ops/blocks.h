// Composites that trade blocks of an image for batches or channels, for every element type.
#pragma once

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// Operands: x [batch, M spatial axes, any more], and int64 [M, 2]: the zeros to add, before and
// after each spatial axis. Attribute "block", of length M. Each place within a block becomes a
// batch of its own, and the old batch index varies fastest.
extern const OpDef kSpaceToBatch;
// The reverse, whose second operand says how much to crop.
extern const OpDef kBatchToSpace;

// For [batch, channels, height, width]. Attribute "block": the side of a square, whose places
// become channels; the old channel index varies fastest.
extern const OpDef kSpaceToDepth;
// The reverse.
extern const OpDef kDepthToSpace;

}  // namespace op

// `block` is an int64 vector of static length. One that is not constant gives the decomposition.
Value SpaceToBatch(Value x, Value block, Value paddings);
Value BatchToSpace(Value x, Value block, Value crops);
Value SpaceToDepth(Value x, int64_t block);
Value DepthToSpace(Value x, int64_t block);

}  // namespace thaw
