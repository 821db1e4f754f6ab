// Ops that pick and place elements, for every element type. Indices are int32 or int64 and must lie
// in range; a negative one counts from the end.
#pragma once

#include <string_view>

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// Attribute "axis".
extern const OpDef kConcat;
// Operands: x and the parts' sizes, a vector of static length. Attribute "axis".
extern const OpDef kSplit;
// Operands: x, starts and ends. Attributes "axes" (distinct, in any order) and "steps" (not 0).
// Each axis is cut as Python cuts a list.
extern const OpDef kSlice;
// Operands: x; the sizes to add before and after each of attribute "axes", none negative; and a
// scalar to fill with. Attribute "mode": "constant", "reflect" (without the edge) or "edge".
extern const OpDef kPad;
// Operands: x and how often to repeat each axis.
extern const OpDef kTile;
// Operands: x and indices, whose axes take the place of attribute "axis".
extern const OpDef kGather;
// Operands: x and indices of its rank, which give the result's shape. Attribute "axis".
extern const OpDef kGatherElements;
// Operands: x and indices whose last axis, of static size above 0, holds coordinates. Attribute
// "batch_dims": leading axes that the two share.
extern const OpDef kGatherNd;
// Operands: x, indices as for GatherNd, and updates. Attribute "reduction": "add", "mul", "max" or
// "min", under which indices may repeat; or "none", under which they must not.
extern const OpDef kScatterNd;
// The int64 coordinates of the true elements of a bool tensor of rank 1 or more, as [rank, count].
extern const OpDef kNonZero;

}  // namespace op

// Bounds that reach the end of any axis, going forwards and going backwards.
inline constexpr int64_t kToEnd = INT64_MAX;
inline constexpr int64_t kToFront = INT64_MIN;

// The indices start, start + step, ... that a Python slice picks from an axis of the given size.
struct SliceRange {
  int64_t start;
  int64_t count;
};
SliceRange ResolveSlice(int64_t size, int64_t start, int64_t end, int64_t step);

Value Concat(const Values& parts, int64_t axis);
// Along a new axis.
Value Stack(const Values& parts, int64_t axis);
Values Split(Value x, const IntsOperand& sizes, int64_t axis);
// No steps are all 1.
Value Slice(Value x, const IntsOperand& starts, const IntsOperand& ends, const Ints& axes,
            const Ints& steps = {});
Value SliceAxis(Value x, int64_t axis, const Operand& start, const Operand& end, int64_t step = 1);
// Index `index` of `axis`, without that axis.
Value At(Value x, int64_t index, int64_t axis = 0);
Value Reverse(Value x, const Ints& axes);
Value Pad(Value x, const IntsOperand& before, const IntsOperand& after, const Ints& axes,
          const Operand& fill = 0, std::string_view mode = "constant");
Value Tile(Value x, const IntsOperand& repeats);
Value Gather(Value x, Value indices, int64_t axis = 0);
Value GatherElements(Value x, Value indices, int64_t axis);
Value GatherNd(Value x, Value indices, int64_t batch_dims = 0);
Value ScatterNd(Value x, Value indices, Value updates, std::string_view reduction = "none");
Value NonZero(Value mask);

}  // namespace thaw
