// Ops that read a shape, change it, or fill one.
#include <algorithm>

#include "core/ir/infer.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

Values ShapeN(OpContext& op) {
  Values shapes;
  for (Value x : op.Inputs()) {
    shapes.push_back(Cast(ShapeOf(x), op.ElementType("out_type", DType::kInt32)));
  }
  return shapes;
}

Values Size(OpContext& op) {
  return {Cast(SizeOf(op.Input(0)), op.ElementType("out_type", DType::kInt32))};
}

Values Rank(OpContext& op) { return {Cast(RankOf(op.Input(0)), DType::kInt32)}; }

// Old graphs give a scalar for a shape of one axis.
Value ShapeInput(OpContext& op, int index) {
  const Value shape = op.Input(index);
  return Int64(shape.has_rank() && shape.rank() == 1 ? shape : Flatten(shape));
}

Values ReshapeOp(OpContext& op) {
  const Value x = op.Input(0);
  const Value shape = ShapeInput(op, 1);
  const std::optional<Ints> sizes = ConstantInts(shape);
  if (!sizes || !Contains(*sizes, 0) || !Contains(*sizes, -1)) return {Reshape(x, shape)};
  // Beside a 0, TensorFlow works out the -1 from the sizes that are not 0.
  const Value rest = Volume(Max(ShapeOf(x), 1)) / Volume(Max(shape, 1));
  return {Reshape(x, Select(Less(shape, 0), rest, shape))};
}

Values SqueezeOp(OpContext& op) {
  const Value x = op.Input(0);
  Ints axes = NormalAxes(x, op.IntList("squeeze_dims"));
  if (axes.empty()) {
    if (!x.shape().is_static()) {
      // Each open size may turn out to be 1, so the rank is open too.
      const Value shape = ShapeOf(x);
      return {Reshape(x, Gather(shape, TruePositions(NotEqual(shape, 1))))};
    }
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (x.dim(axis) == 1) axes.push_back(axis);
    }
  }
  std::sort(axes.begin(), axes.end());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return {axes.empty() ? x : Squeeze(x, axes)};
}

Values ExpandDims(OpContext& op) {
  const Value x = op.Input(0);
  if (op.Input(1).constant() != nullptr) return {Unsqueeze(x, {op.ConstInt(1)})};
  const Value rank = RankOf(x) + 1;
  const Value axis = FloorMod(Int64Scalar(op.Input(1)), rank);
  const Value shape = ShapeOf(x);
  const Value grown =
      op.Vector({SliceAxis(shape, 0, 0, axis), 1, SliceAxis(shape, 0, axis, kToEnd)});
  return {Reshape(x, x.has_rank() ? WithShape(grown, Shape::Of({x.rank() + 1})) : grown)};
}

Values TransposeOp(OpContext& op) {
  const Value perm = op.Input(1, 1);
  return {TransposeBy(InputWithAxesOf(op, 0, perm), perm)};
}

Values Fill(OpContext& op) { return {Expand(Reshape(op.Input(1), Ints()), ShapeInput(op, 0))}; }

Values Empty(OpContext& op) {
  return {Expand(op.Constant(Tensor::Zeros(op.ElementType("dtype"), {})), ShapeInput(op, 0))};
}

Values ZerosLike(OpContext& op) {
  const Value x = op.Input(0);
  op.Require(!x.type().list, "takes a tensor list, as only gradients do",
             "export the graph for inference, without its gradients");
  return {Expand(ZeroLike(x), ShapeOf(x))};
}

Values OnesLike(OpContext& op) { return {FullLike(op.Input(0), 1)}; }

Values BroadcastTo(OpContext& op) { return {Expand(op.Input(0), ShapeInput(op, 1))}; }

// For each of two shapes, the axes of their broadcast over which its gradient is summed.
Values BroadcastGradientArgs(OpContext& op) {
  const Value rank = Max(DimOf(op.Input(0, 1), 0), DimOf(op.Input(1, 1), 0));
  Values shapes;
  for (int i = 0; i < 2; ++i) {
    const Value shape = op.Input(i, 1);
    shapes.push_back(Pad(shape, {rank - DimOf(shape, 0)}, {0}, {0}, 1));
  }
  // Equal shapes have none, not even their axes of size 1.
  const Value differ = Or(NotEqual(DimOf(op.Input(0), 0), DimOf(op.Input(1), 0)),
                          ReduceMax(NotEqual(shapes[0], shapes[1]), {0}));
  for (Value& shape : shapes)
    shape = Cast(TruePositions(And(differ, Equal(shape, 1))), shape.dtype());
  return shapes;
}

Values BroadcastArgs(OpContext& op) {
  const Value first = op.Input(0, 1);
  const Value second = op.Input(1, 1);
  const Value rank = Max(DimOf(first, 0), DimOf(second, 0));
  const auto aligned = [&](Value shape) {
    return Pad(shape, {rank - DimOf(shape, 0)}, {0}, {0}, 1);
  };
  const Value a = aligned(first);
  const Value result = Select(Equal(a, 1), aligned(second), a);
  const Shape known = Broadcast(ShapeFrom(first), ShapeFrom(second));
  if (result.constant() == nullptr && known.has_rank() && known.rank() <= kMaxContents) {
    result.Refine(
        {.dtype = result.dtype(), .shape = Shape::Of({known.rank()}), .contents = known.dims()});
  }
  return {result};
}

constexpr Translator kTable[] = {
    {.ops = "Shape ShapeN", .translate = ShapeN},
    {.ops = "Size", .translate = Size},
    {.ops = "Rank", .translate = Rank},
    {.ops = "Reshape", .translate = ReshapeOp},
    {.ops = "Squeeze",
     .translate = SqueezeOp,
     .limits = "without axes, an open size leaves the result's rank unknown"},
    {.ops = "ExpandDims", .translate = ExpandDims},
    {.ops = "Transpose", .translate = TransposeOp},
    {.ops = "Fill", .translate = Fill},
    {.ops = "Empty", .translate = Empty},
    {.ops = "ZerosLike", .translate = ZerosLike, .limits = "not for tensor lists"},
    {.ops = "OnesLike", .translate = OnesLike},
    {.ops = "BroadcastTo", .translate = BroadcastTo},
    {.ops = "BroadcastArgs", .translate = BroadcastArgs},
    {.ops = "BroadcastGradientArgs", .translate = BroadcastGradientArgs, .outputs = "r0 r1"},
};

}  // namespace

Translators ShapesTranslators() { return kTable; }

}  // namespace thaw::tf
