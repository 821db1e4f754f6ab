// Ops that pick and place elements by index. Coordinates become positions along one axis, for
// Gather.
#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/mslite/compose.h"

namespace thaw::mslite {
namespace {

constexpr TypeSet kMoved = kF32I32 | kBool;

Values LowerGather(const Node& node, Emitter& ms) {
  const Value x = node.input(0);
  // No index is in range, so there are none.
  if (IsEmpty(x)) {
    const int64_t axis = node.attrs().Int("axis");
    return {Expand(ScalarLike(x, 0),
                   {ShapeOf(x, 0, axis), ShapeOf(node.input(1)), ShapeOf(x, axis + 1)})};
  }
  return ms.As("Gather", {x, node.input(1), ms.Vector({x.shape().Axis(node.attrs().Int("axis"))})});
}

// Indices along `axis` of x, as int64 from the front.
Value FromFront(Value indices, Value x, int64_t axis) {
  indices = Cast(indices, DType::kInt64);
  return indices + Cast(Less(indices, 0), DType::kInt64) * DimOf(x, axis);
}

// 0, 1, ... along `axis` of x, in a shape that broadcasts against `rank` axes.
Value PositionsAlong(Value x, int64_t axis, int64_t rank) {
  return Unsqueeze(Positions(DimOf(x, axis)), Iota(1, rank - axis));
}

// x with its first `count` axes merged.
Value AsRows(Value x, int64_t count) {
  return Reshape(x, {SizeOfAxes(x, 0, count), ShapeOf(x, count)});
}

// The rows of x that coordinates name, when the axes that they and the batch cover are merged.
Value RowsAt(Value x, Value coordinates, int64_t batch_dims) {
  Value row;
  for (int64_t axis = 0; axis < batch_dims + coordinates.dim(-1).size(); ++axis) {
    const Value index = axis < batch_dims
                            ? PositionsAlong(x, axis, coordinates.rank() - 1)
                            : FromFront(At(coordinates, axis - batch_dims, -1), x, axis);
    row = row ? row * DimOf(x, axis) + index : index;
  }
  return row;
}

Values LowerGatherNd(const Node& node, Emitter& /*ms*/) {
  const Value x = node.input(0);
  const Value coordinates = node.input(1);
  const int64_t batch_dims = node.attrs().Int("batch_dims");
  return {Gather(AsRows(x, batch_dims + coordinates.dim(-1).size()),
                 RowsAt(x, coordinates, batch_dims))};
}

Values LowerGatherElements(const Node& node, Emitter& /*ms*/) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  Value position;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Value index = axis == x.shape().Axis(node.attrs().Int("axis"))
                            ? FromFront(indices, x, axis)
                            : PositionsAlong(indices, axis, x.rank());
    position = position ? position * DimOf(x, axis) + index : index;
  }
  return {Gather(AsRows(x, x.rank()), position)};
}

// ScatterNdUpdate writes into its operand, which others may still read, and the threads of
// TensorScatterAdd race on a row that repeats. So the latter only finds where each row of the
// result lies among those of x and the updates. Only the rows that are `live` count, and are
// distinct.
Value ReplaceRows(Emitter& ms, Value x, Value rows, Value updates, Value live = {}) {
  const Value count = DimOf(x, 0);
  // A spare row takes the others, and one more update, since the kernel fails without any.
  if (live) rows = Select(live, rows, count);
  rows = Pad(rows, {0}, {1}, {0}, count);
  const Value own = Positions(count + 1);
  const Value moves = count + Positions(DimOf(rows, 0)) - rows;
  const Value sources = ms.Emit("TensorScatterAdd", {own, Unsqueeze(rows, {1}), moves}, {},
                                {own.dtype(), own.shape()});
  return Gather(Concat({x, updates}, 0), SliceAxis(sources, 0, 0, -1));
}

// Sorts the updates by row, and combines each run by doubling, so that its last has the whole.
Value CombineIntoRows(Emitter& ms, const OpDef& combine, Value x, Value rows, Value updates) {
  constexpr int64_t kMostElements = int64_t{1} << 29;  // In the largest buffer.
  const Value order = SortingOrder(rows);
  const int64_t most = rows.dim(0).is_static() ? rows.dim(0).size() : kMostElements;
  const Value count = DimOf(rows, 0);
  const Value places = Positions(count);
  rows = Gather(rows, order);
  updates = Gather(updates, order);
  for (int64_t distance = 1; distance < most; distance *= 2) {
    const Value earlier = Max(places - distance, 0);
    const Value joins = And(GreaterEqual(places, distance), Equal(Gather(rows, earlier), rows));
    updates = Select(Unsqueeze(joins, Iota(1, x.rank())),
                     Binary(combine, Gather(updates, earlier), updates), updates);
  }
  const Value next = Min(places + 1, count - 1);
  const Value is_last = Or(Equal(next, places), NotEqual(Gather(rows, next), rows));
  return ReplaceRows(ms, x, rows, Binary(combine, Gather(x, rows), updates), is_last);
}

Values LowerScatterNd(const Node& node, Emitter& ms) {
  const Value x = node.input(0);
  const Value coordinates = node.input(1);
  if (IsEmpty(node.input(2))) return {x};
  const int64_t depth = coordinates.dim(-1).size();
  const Value target = AsRows(x, depth);
  const Value rows = AsRows(RowsAt(x, coordinates, 0), coordinates.rank() - 1);
  const Value updates = Reshape(node.input(2), {DimOf(rows, 0), ShapeOf(x, depth)});
  const std::string& reduction = node.attrs().String("reduction");
  const OpDef& extreme = reduction == "max" ? op::kMax : op::kMin;
  const OpDef& combine = reduction == "add" ? op::kAdd : (reduction == "mul" ? op::kMul : extreme);
  const Value result = reduction == "none" ? ReplaceRows(ms, target, rows, updates)
                                           : CombineIntoRows(ms, combine, target, rows, updates);
  return {Reshape(result, ShapeOf(x))};
}

Values LowerNonZero(const Node& node, Emitter& ms) {
  const Value found = node.output();
  const Type rows = {found.dtype(), Dims{found.dim(1), found.dim(0)}};
  return {Transpose(ms.Emit("Where", node.inputs(), {}, rows), {1, 0})};
}

constexpr Lowering kTable[] = {
    {.op = &op::kGather, .lower = LowerGather, .types = kMoved},
    {.op = &op::kGatherNd, .lower = LowerGatherNd, .types = kMoved},
    {.op = &op::kGatherElements, .lower = LowerGatherElements, .types = kMoved},
    {.op = &op::kScatterNd, .lower = LowerScatterNd, .types = kF32I32},
    {.op = &op::kNonZero, .lower = LowerNonZero},
};

}  // namespace

Lowerings IndexingLowerings() { return kTable; }

}  // namespace thaw::mslite
