#include "core/ir/ops/shaping.h"

#include <algorithm>
#include <array>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/ir/infer.h"
#include "core/ir/ops/movement.h"
#include "core/ir/ops/reduction.h"

namespace thaw {
namespace {

// The elements of operand 0, in their order, under another shape.
Types Reshaped(const Node& node, Shape shape) {
  const Value x = node.input(0);
  return WithContents(OneResult(SharedDType(node, {x}), std::move(shape)), Contents(x));
}

Shape ShapeArgument(const Node& node, Value vector) {
  Expect(node, vector.dtype() == DType::kInt64, "the shape is not int64");
  ExpectRank(node, vector, 1);
  return ShapeFrom(vector);
}

Types InferShape(const Node& node) {
  const Value x = node.input(0);
  SharedDType(node, {x});
  if (!x.has_rank()) return OneResult(DType::kInt64, Shape::OfRank(1));
  return WithContents(OneResult(DType::kInt64, Shape::Of({x.rank()})), x.shape().dims());
}

Types InferReshape(const Node& node) {
  const Value x = node.input(0);
  Shape shape = ShapeArgument(node, node.input(1));
  if (!shape.has_rank()) return Reshaped(node, shape);
  const Dims given = VectorArgument(node, node.input(1), shape.rank());
  Ints open_axes;
  Dim others = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    Expect(node, !given[axis].is_static() || given[axis].size() >= -1, "a size is negative");
    if (node.attrs().Bool("zero_copies") && given[axis] == 0) {
      shape[axis] = x.has_rank() ? x.dim(axis) : Dim();
    }
    if (shape[axis].is_unknown()) {
      open_axes.push_back(axis);
    } else {
      others = others * shape[axis];
    }
  }
  Expect(node, std::count(given.begin(), given.end(), Dim(-1)) <= 1, "more than one size is -1");
  const Dim elements = x.shape().elements();
  if (open_axes.size() == 1 && (given[open_axes[0]] == -1 || others.is_static())) {
    shape[open_axes[0]] = elements / others;
  }
  if (elements.is_static() && others.is_static()) {
    const bool fits = open_axes.empty() || others == 0 ? elements == others
                                                       : elements.size() % others.size() == 0;
    if (!fits) Expect(node, false, Cat("the shape ", x.shape(), " cannot become ", shape));
  }
  return Reshaped(node, std::move(shape));
}

Types InferSqueeze(const Node& node) {
  const Value x = node.input(0);
  if (!x.has_rank()) return Reshaped(node, {});
  const Ints axes = NormalAxes(x, node.attrs().IntList("axes"));
  Dims dims;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (Contains(axes, axis)) {
      Unify(x.dim(axis), 1);
    } else {
      dims.push_back(x.dim(axis));
    }
  }
  return Reshaped(node, std::move(dims));
}

// The new axes of an Unsqueeze of x, counted from 0 if they can be, and sorted.
Ints NewAxes(Value x, Ints axes) {
  if (x.has_rank()) {
    const Shape result = Shape::OfRank(x.rank() + static_cast<int>(axes.size()));
    for (int64_t& axis : axes) axis = result.Axis(axis);
  }
  std::sort(axes.begin(), axes.end());
  if (std::adjacent_find(axes.begin(), axes.end()) != axes.end()) {
    Refuse(Code::kShapeMismatch, "a new axis is repeated");
  }
  return axes;
}

Types InferUnsqueeze(const Node& node) {
  const Value x = node.input(0);
  if (!x.has_rank()) return Reshaped(node, {});
  Dims dims = x.shape().dims();
  for (const int64_t axis : NewAxes(x, node.attrs().IntList("axes"))) {
    dims.insert(dims.begin() + axis, 1);
  }
  return Reshaped(node, std::move(dims));
}

Types InferTranspose(const Node& node) {
  const Value x = node.input(0);
  const Ints& perm = node.attrs().IntList("perm");
  const Shape shape = Unify(x.shape(), Shape::OfRank(static_cast<int>(perm.size())));
  Expect(node, std::is_permutation(perm.begin(), perm.end(), Iota(0, shape.rank()).begin()),
         "the axes are not a permutation");
  return OneResult(SharedDType(node, {x}), Permuted(shape.dims(), perm));
}

Types InferExpand(const Node& node) {
  const Value x = node.input(0);
  if (const std::optional<Ints> sizes = ConstantInts(node.input(1))) {
    Expect(node, std::all_of(sizes->begin(), sizes->end(), [](int64_t size) { return size >= 0; }),
           "a size is negative");
  }
  Types types =
      OneResult(SharedDType(node, {x}), Broadcast(x.shape(), ShapeArgument(node, node.input(1))));
  const Dim count = types[0].shape.elements();
  const std::optional<Dims> contents = Contents(x);
  if (!contents || contents->size() != 1 || !count.is_static() || count.size() > kMaxContents) {
    return types;
  }
  return WithContents(std::move(types), Dims(count.size(), contents->front()));
}

Dim RangeLength(const Node& node) {
  Dims bounds;
  for (const Value input : node.inputs()) {
    const std::optional<Dims> contents = Contents(input);
    if (!contents) return {};
    bounds.push_back(contents->front());
  }
  const Dim span = bounds[1] - bounds[0];
  const Dim step = bounds[2];
  Expect(node, step != 0, "the step is 0");
  if (!step.is_static() || span.is_unknown()) return {};
  if (span == 0 || (span.size() < 0) != (step.size() < 0)) return 0;
  if (!span.is_static() || span.size() == INT64_MIN) return span / step;
  return span.size() / step.size() + (span.size() % step.size() != 0 ? 1 : 0);
}

Types InferRange(const Node& node) {
  const DType dtype = SharedDType(node, node.inputs());
  Expect(node, IsInteger(dtype) || IsFloat(dtype), "needs real numbers");
  for (const Value input : node.inputs()) ExpectRank(node, input, 0);
  return OneResult(dtype, Dims{RangeLength(node)});
}

// x in place of a reshaped `result` that has its shape.
Value UnlessUnchanged(Value x, Value result) {
  if (result.shape() != x.shape()) return result;
  if (result.constant() == nullptr) result.node().Erase();
  return x;
}

}  // namespace

namespace op {
constexpr OpDef kShape = {.name = "Shape", .infer = InferShape};
constexpr OpDef kReshape = {.name = "Reshape", .min_inputs = 2, .infer = InferReshape};
constexpr OpDef kSqueeze = {.name = "Squeeze", .infer = InferSqueeze};
constexpr OpDef kUnsqueeze = {.name = "Unsqueeze", .infer = InferUnsqueeze};
constexpr OpDef kTranspose = {.name = "Transpose", .infer = InferTranspose};
constexpr OpDef kExpand = {.name = "Expand", .min_inputs = 2, .infer = InferExpand};
constexpr OpDef kRange = {.name = "Range", .min_inputs = 3, .infer = InferRange};
}  // namespace op

OpTable ShapingOps() {
  static constexpr std::array kOps = {&op::kShape,     &op::kReshape,   &op::kSqueeze,
                                      &op::kUnsqueeze, &op::kTranspose, &op::kExpand,
                                      &op::kRange};
  return kOps;
}

Value ShapeOf(Value x) { return Make(op::kShape, {x}); }

Value ShapeOf(Value x, int64_t first, int64_t end) { return SliceAxis(ShapeOf(x), 0, first, end); }

Value DimOf(Value x, int64_t axis) { return At(ShapeOf(x), NormalAxis(x, axis)); }

Value RankOf(Value x) { return DimOf(ShapeOf(x), 0); }

Value SizeOf(Value x) { return ReduceProd(ShapeOf(x), {0}); }

Value Reshape(Value x, const IntsOperand& shape) {
  return UnlessUnchanged(x, Make(op::kReshape, {x, shape.In(x.module())}));
}

Value Flatten(Value x) {
  if (x.has_rank() && x.rank() == 1) return x;
  return x.has_rank() && x.rank() == 0 ? Unsqueeze(x, {0}) : Reshape(x, {-1});
}

Value Squeeze(Value x, const Ints& axes) {
  if (axes.empty()) return x;
  Ints sorted = NormalAxes(x, axes);
  std::sort(sorted.begin(), sorted.end());
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  return Make(op::kSqueeze, {x}, {{"axes", sorted}});
}

Value Unsqueeze(Value x, const Ints& axes) {
  return axes.empty() ? x : Make(op::kUnsqueeze, {x}, {{"axes", NewAxes(x, axes)}});
}

Value Transpose(Value x, const Ints& perm) {
  if (x.has_rank() && perm == Iota(0, x.rank())) return x;
  return perm.empty() ? Reshape(x, Ints()) : Make(op::kTranspose, {x}, {{"perm", perm}});
}

Value MoveAxis(Value x, int64_t from, int64_t to) {
  Ints perm = Iota(0, x.rank());
  const int moved = x.shape().Axis(from);
  perm.erase(perm.begin() + moved);
  perm.insert(perm.begin() + x.shape().Axis(to), moved);
  return Transpose(x, perm);
}

Value Expand(Value x, const IntsOperand& shape) {
  return UnlessUnchanged(x, Make(op::kExpand, {x, shape.In(x.module())}));
}

Value FullLike(Value like, double value) { return Expand(ScalarLike(like, value), ShapeOf(like)); }

Value Range(const Operand& start, const Operand& limit, const Operand& step) {
  const Value like = start.value() ? start.value() : (limit.value() ? limit.value() : step.value());
  return Make(op::kRange, {start.Beside(like), limit.Beside(like), step.Beside(like)});
}

}  // namespace thaw
