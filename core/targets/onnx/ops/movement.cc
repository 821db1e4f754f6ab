// Ops that pick and place elements.
#include <algorithm>

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

Attributes AxisOf(const Node& node) { return {{"axis", node.attrs().Int("axis")}}; }

Values LowerConcat(const Node& node, Emitter& onnx) {
  return onnx.As("Concat", node.inputs(), AxisOf(node));
}

Values LowerSplit(const Node& node, Emitter& onnx) {
  return onnx.As("Split", node.inputs(), AxisOf(node));
}

// Going backwards, ONNX moves a start that lies before the front onto the first element, and the
// runtime takes the largest integers as an end to mean the front. This gives ends that make both
// slices empty, as Python has them.
Value BackwardEnds(const Node& node) {
  const Ints& axes = node.attrs().IntList("axes");
  const Ints& steps = node.attrs().IntList("steps");
  const std::optional<Ints> known_starts = ConstantInts(node.input(1));
  const std::optional<Ints> known_ends = ConstantInts(node.input(2));
  Values ends;
  for (int i = 0; i < axes.size(); ++i) {
    Value end = At(node.input(2), i);
    if (steps[i] < 0) {
      const Value size = DimOf(node.input(0), axes[i]);
      if (!known_ends || (*known_ends)[i] >= INT32_MAX) end = Min(end, size);
      if (!known_starts || (*known_starts)[i] < -1) {
        end = Select(Less(At(node.input(1), i), -size), 0, end);
      }
    }
    ends.push_back(end);
  }
  return IntsOperand(ends).In(node.module());
}

Values LowerSlice(const Node& node, Emitter& onnx) {
  const Ints& steps = node.attrs().IntList("steps");
  const bool backwards = std::any_of(steps.begin(), steps.end(), [](int64_t s) { return s < 0; });
  return onnx.As("Slice",
                 {node.input(0), node.input(1), backwards ? BackwardEnds(node) : node.input(2),
                  onnx.Vector(node.attrs().IntList("axes")),
                  steps == Ints(steps.size(), 1) ? Value() : onnx.Vector(steps)});
}

// `sizes`, which are for `axes`, spread over all axes of x.
Value ForAllAxes(Value x, Value sizes, const Ints& axes) {
  Module& module = x.module();
  if (!x.has_rank()) {
    const Value positions = Unsqueeze(Constant(module, Tensor::Vector(axes)), {1});
    return ScatterNd(FullLike(ShapeOf(x), 0), positions, sizes);
  }
  // Position 0 is for the axes that are not padded.
  Ints positions(x.rank(), 0);
  for (int i = 0; i < axes.size(); ++i) positions[x.shape().Axis(axes[i])] = i + 1;
  return Gather(IntsOperand({0, sizes}).In(module), Constant(module, Tensor::Vector(positions)));
}

Values LowerPad(const Node& node, Emitter& onnx) {
  const Value x = node.input(0);
  const Ints& axes = node.attrs().IntList("axes");
  const std::string& mode = node.attrs().String("mode");
  const Value pads =
      Concat({ForAllAxes(x, node.input(1), axes), ForAllAxes(x, node.input(2), axes)}, 0);
  if (mode != "constant") return onnx.As("Pad", {x, pads}, {{"mode", mode}});
  const Value fill = node.input(3);
  return onnx.As("Pad", {x, pads, UniformValue(fill) == 0 ? Value() : fill});
}

// Pads the elements' positions, and then fetches the elements.
Values PadByPosition(const Node& node, Emitter& /*onnx*/) {
  const Value x = node.input(0);
  const Value positions = Reshape(Range(1, SizeOf(x) + 1), ShapeOf(x));
  const Value padded = Pad(positions, node.input(1), node.input(2), node.attrs().IntList("axes"), 0,
                           node.attrs().String("mode"));
  return {Gather(Concat({Flatten(node.input(3)), Flatten(x)}, 0), padded)};
}

Values LowerGather(const Node& node, Emitter& onnx) {
  const Value x = node.input(0);
  Value indices = node.input(1);
  const int64_t axis = node.attrs().Int("axis");
  // The runtime copies only the first string of each slice, and its optimiser may move the axis.
  if (x.dtype() == DType::kString && !(x.has_rank() && x.rank() == 1)) {
    const Value positions = Gather(Reshape(Range(0, SizeOf(x)), ShapeOf(x)), indices, axis);
    return onnx.As("Gather", {Flatten(x), positions});
  }
  // It would turn a Range's bounds into those of a Slice, where negative ones mean something else.
  if (indices.producer(op::kRange) != nullptr) indices = onnx.Barrier(indices);
  return onnx.As("Gather", {x, indices}, AxisOf(node));
}

Values LowerGatherElements(const Node& node, Emitter& onnx) {
  return onnx.As("GatherElements", node.inputs(), AxisOf(node));
}

Values LowerGatherNd(const Node& node, Emitter& onnx) {
  return onnx.As("GatherND", {node.input(0), Cast(node.input(1), DType::kInt64)},
                 {{"batch_dims", node.attrs().Int("batch_dims")}});
}

// Coordinates [count, depth] into axes of the given sizes, as row-major positions [count, 1].
Value Ravel(Value coordinates, Value sizes, int64_t depth) {
  if (depth == 1) return coordinates;
  coordinates = Select(Less(coordinates, 0), coordinates + sizes, coordinates);
  const Values columns = Split(coordinates, Ints(depth, 1), 1);
  Value position = columns[0];
  for (int64_t i = 1; i < depth; ++i) position = position * At(sizes, i) + columns[i];
  return position;
}

// For opsets in which no scatter can combine: applies one row of updates in each trip.
Value ScatterInTurn(Value rows, Value positions, Value updates, const OpDef& combine) {
  return While(DimOf(updates, 0), {}, {rows}, [&](Value trip, const Values& carried) {
    const Value turn = Unsqueeze(trip, {0});
    const Value position = Gather(positions, turn);
    const Value row = Binary(combine, GatherNd(carried[0], position), Gather(updates, turn));
    return Trip{.carried = {ScatterNd(carried[0], position, row)}};
  })[0];
}

// The runtime's ScatterND combines on several threads without a lock, and loses updates to repeated
// indices. Its ScatterElements does not.
Value ScatterCombining(const Node& node, Value indices, Emitter& onnx) {
  const Value x = node.input(0);
  const std::string& reduction = node.attrs().String("reduction");
  const int64_t depth = indices.dim(-1).size();
  const Value sizes = ShapeOf(x, 0, depth);
  const Value count = SizeOf(indices) / depth;
  const Value width = ReduceProd(ShapeOf(x, depth), {0});
  const Value rows = Reshape(x, {ReduceProd(sizes, {0}), width});
  const Value updates = Reshape(node.input(2), {count, width});
  const Value positions = Ravel(Reshape(indices, {count, depth}), sizes, depth);

  const bool orders = reduction == "max" || reduction == "min";
  if (onnx.opset() >= (orders ? 18 : 16)) {
    return Reshape(onnx.Emit("ScatterElements", {rows, Expand(positions, {1, width}), updates},
                             {{"reduction", reduction}}, {x.dtype(), rows.shape()}),
                   ShapeOf(x));
  }
  const OpDef& arithmetic = reduction == "add" ? op::kAdd : op::kMul;
  const OpDef& extreme = reduction == "max" ? op::kMax : op::kMin;
  return Reshape(ScatterInTurn(rows, positions, updates, orders ? extreme : arithmetic),
                 ShapeOf(x));
}

Values LowerScatterNd(const Node& node, Emitter& onnx) {
  const Value x = node.input(0);
  const Value indices = Cast(node.input(1), DType::kInt64);
  const Value updates = node.input(2);
  const std::string& reduction = node.attrs().String("reduction");
  if (reduction == "none") return onnx.As("ScatterND", {x, indices, updates});

  if (!(kF32F64 | kIntegers).Has(x.dtype())) {
    const DType wide = IsFloat(x.dtype()) ? DType::kFloat32 : DType::kInt32;
    return {Cast(ScatterNd(Cast(x, wide), indices, Cast(updates, wide), reduction), x.dtype())};
  }
  return {ScatterCombining(node, indices, onnx)};
}

constexpr Lowering kTable[] = {
    {.op = &op::kConcat, .lower = LowerConcat},
    {.op = &op::kSplit, .lower = LowerSplit},
    {.op = &op::kSlice, .lower = LowerSlice},
    {.op = &op::kPad,
     .lower = LowerPad,
     .types = kWideNumbers |
              TypeSet{DType::kBool, DType::kInt8, DType::kUInt8, DType::kUInt32, DType::kUInt64},
     .otherwise = PadByPosition},
    {.op = &op::kTile, .same_as = "Tile", .types = kAllButHalves},
    {.op = &op::kGather, .lower = LowerGather},
    {.op = &op::kGatherElements, .lower = LowerGatherElements},
    {.op = &op::kGatherNd, .lower = LowerGatherNd},
    {.op = &op::kScatterNd, .lower = LowerScatterNd},
    {.op = &op::kNonZero, .same_as = "NonZero"},
};

}  // namespace

Lowerings MovementLowerings() { return kTable; }

}  // namespace thaw::onnx
