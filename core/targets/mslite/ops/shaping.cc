// Ops that read or change a shape.
#include <algorithm>

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/mslite/compose.h"

namespace thaw::mslite {
namespace {

constexpr TypeSet kMoved = kF32I32 | kBool;
// The kernel misplaces the elements of a tensor with more.
constexpr int kMostTransposedAxes = 7;

Values LowerShape(const Node& node, Emitter& ms) {
  // A transposed tensor need not be made for its shape alone.
  if (const Node* transpose = node.input(0).producer(op::kTranspose)) {
    return {Gather(ShapeOf(transpose->input(0)), ms.Vector(transpose->attrs().IntList("perm")))};
  }
  // Where the runtime knows a shape as it loads, it folds the arithmetic that follows, and gets
  // c - x backwards. It stops at Abs.
  return ms.As("Abs", ms.As("Shape", node.inputs()));
}

// For a result of unknown rank. The kernels cannot read an empty list of sizes, so it gains a last
// axis of 1 meanwhile.
Values WithAnyRank(std::string_view primitive, const Node& node, Emitter& ms) {
  const Value sizes = IntsOperand({node.input(1), 1}).In(node.module());
  const Value x = Unsqueeze(node.input(0), {-1});
  return {Squeeze(ms.Emit(primitive, {x, sizes}, {}, {x.dtype(), Shape()}), {-1})};
}

Values LowerReshape(const Node& node, Emitter& ms) {
  Value x = node.input(0);
  const Shape& shape = node.output().shape();
  if (!shape.has_rank()) return WithAnyRank("Reshape", node, ms);
  if (shape.rank() == 0) {
    if (!x.has_rank()) x = Flatten(x);
    return {Squeeze(x, Iota(0, x.rank()))};
  }
  const Ints sizes = shape.sizes();
  if (std::ranges::count(sizes, -1) <= (Contains(sizes, 0) ? 0 : 1)) {
    return ms.As("Reshape", {x, ms.Vector(sizes)});
  }
  // The kernel keeps a scalar as it is unless the sizes are constant.
  if (!x.has_rank() || x.rank() == 0) x = Unsqueeze(x, {0});
  return ms.As("Reshape", {x, node.input(1)});
}

Values LowerUnitAxes(const Node& node, Emitter& ms) {
  return ms.As(node.op().name, node.inputs(), {{"axis", node.attrs().IntList("axes")}});
}

// Brings one axis after another into place, each time among four.
Value TransposeInSteps(Value x, const Ints& perm) {
  Ints order = Iota(0, x.rank());
  const auto size = [&](int64_t first, int64_t end) {
    Value product = Scalar(x.module(), DType::kInt64, 1);
    for (int64_t i = first; i < end; ++i) product = product * DimOf(x, order[i]);
    return product;
  };
  Value moved = x;
  for (int64_t to = 0; to < x.rank(); ++to) {
    const int64_t from = std::ranges::find(order, perm[to]) - order.begin();
    if (from == to) continue;
    moved = Reshape(moved,
                    {size(0, to), size(to, from), size(from, from + 1), size(from + 1, x.rank())});
    moved = Transpose(moved, {0, 2, 1, 3});
    std::rotate(order.begin() + to, order.begin() + from, order.begin() + from + 1);
  }
  return Reshape(moved, Gather(ShapeOf(x), Constant(x.module(), Tensor::Vector(perm))));
}

// The runtime takes the result of these two orders for channels-first from there on, and later
// kernels refuse or misread it. Under a further axis they are plain.
Values LowerTranspose(const Node& node, Emitter& ms) {
  const Value x = node.input(0);
  const Ints& perm = node.attrs().IntList("perm");
  if (x.rank() > kMostTransposedAxes) return {TransposeInSteps(x, perm)};
  if (perm != Ints{0, 2, 1} && perm != Ints{0, 3, 1, 2}) {
    return ms.As("Transpose", {x, ms.Vector(perm)});
  }
  Ints deeper = {0};
  for (const int64_t axis : perm) deeper.push_back(axis + 1);
  const Value outer = Unsqueeze(x, {0});
  const Value moved = ms.Emit("Transpose", {outer, ms.Vector(deeper)}, {},
                              {x.dtype(), Permuted(outer.shape().dims(), deeper)});
  return ms.As("Squeeze", {moved}, {{"axis", Ints{0}}});
}

Values LowerExpand(const Node& node, Emitter& ms) {
  const Value x = node.input(0);
  const Shape& shape = node.output().shape();
  if (x.shape() == shape || node.input(1).dim(0) == 0) return {x};
  if (!shape.has_rank()) return WithAnyRank("BroadcastTo", node, ms);
  const Value sizes = shape.is_static() ? ms.Vector(shape.sizes()) : node.input(1);
  return ms.As("BroadcastTo", {x, sizes});
}

// The kernel adds up the steps, and so their rounding errors.
Values LowerRange(const Node& node, Emitter& ms) {
  const Value start = node.input(0);
  const Value step = node.input(2);
  if (IsFloat(start.dtype())) {
    const Value count = Cast(Ceil((node.input(1) - start) / step), DType::kInt64);
    return {start + Cast(Positions(count), start.dtype()) * step};
  }
  return ms.As("Range", node.inputs());
}

constexpr Lowering kTable[] = {
    {.op = &op::kShape, .lower = LowerShape, .types = kMoved | TypeSet{DType::kUInt8}},
    {.op = &op::kReshape, .lower = LowerReshape, .types = kMoved},
    {.op = &op::kSqueeze, .lower = LowerUnitAxes, .types = kMoved},
    {.op = &op::kUnsqueeze, .lower = LowerUnitAxes, .types = kMoved},
    {.op = &op::kTranspose, .lower = LowerTranspose, .types = kF32I32},
    {.op = &op::kExpand, .lower = LowerExpand, .types = kMoved},
    {.op = &op::kRange, .lower = LowerRange, .types = kF32I32},
};

}  // namespace

Lowerings ShapingLowerings() { return kTable; }

}  // namespace thaw::mslite
