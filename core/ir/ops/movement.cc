#include "core/ir/ops/movement.h"

#include <algorithm>
#include <array>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/ir/infer.h"
#include "core/ir/ops/shaping.h"

namespace thaw {
namespace {

void ExpectIndices(const Node& node, Value indices) {
  Expect(node, indices.dtype() == DType::kInt32 || indices.dtype() == DType::kInt64,
         "indices must be int32 or int64");
}

// The contents of a vector; those of a higher rank are not followed through these ops.
std::optional<Dims> VectorContents(Value x) {
  return x.has_rank() && x.rank() == 1 ? Contents(x) : std::nullopt;
}

void Append(Dims& dims, const Shape& shape, int64_t first, int64_t end) {
  dims.insert(dims.end(), shape.dims().begin() + first, shape.dims().begin() + end);
}

Types InferConcat(const Node& node) {
  const DType dtype = SharedDType(node, node.inputs());
  const int64_t axis = node.attrs().Int("axis");
  Shape shape;
  Dim total = 0;
  std::optional<Dims> contents = Dims();
  for (const Value part : node.inputs()) {
    total = total + (part.has_rank() ? part.dim(axis) : Dim());
    Shape others = part.shape();
    if (others.has_rank()) others[axis] = Dim();
    shape = Unify(shape, others);
    const std::optional<Dims> elements = contents ? VectorContents(part) : std::nullopt;
    if (contents && elements) {
      contents->insert(contents->end(), elements->begin(), elements->end());
    } else {
      contents.reset();
    }
  }
  if (shape.has_rank()) shape[axis] = total;
  return WithContents(OneResult(dtype, std::move(shape)), std::move(contents));
}

Types InferSplit(const Node& node) {
  constexpr int64_t kMaxParts = 1 << 20;
  const Value x = node.input(0);
  const int64_t axis = node.attrs().Int("axis");
  const Dim count = node.input(1).shape().elements();
  Expect(node, count.is_static() && count.size() > 0 && count.size() <= kMaxParts,
         "the number of parts must be known");
  const std::optional<Dims> contents = VectorContents(x);
  Types types;
  Dim total = 0;
  for (const Dim& size : VectorArgument(node, node.input(1), count.size())) {
    Expect(node, size.size() >= 0, "a size is negative");
    Types part = SameAsInput(node);
    if (x.has_rank()) part[0].shape[axis] = size;
    const Dim end = total + size;
    if (contents && total.is_static() && end.is_static() && end.size() <= std::ssize(*contents)) {
      part = WithContents(part,
                          Dims(contents->begin() + total.size(), contents->begin() + end.size()));
    }
    total = end;
    types.push_back(std::move(part[0]));
  }
  if (x.has_rank()) Unify(x.dim(axis), total);
  return types;
}

Dim SlicedSize(const Dim& size, const Dim& start, const Dim& end, int64_t step) {
  if (size.is_static() && start.is_static() && end.is_static()) {
    return ResolveSlice(size.size(), start.size(), end.size(), step).count;
  }
  const auto is_past_end = [&](const Dim& bound) { return bound == size || bound == kToEnd; };
  if (step == 1 && start == 0 && is_past_end(end)) return size;
  if (step == -1 && (start == -1 || is_past_end(start)) && end == kToFront) return size;
  return start == end ? 0 : Dim();
}

Types InferSlice(const Node& node) {
  const Value x = node.input(0);
  const Ints& axes = node.attrs().IntList("axes");
  const Ints& steps = node.attrs().IntList("steps");
  ExpectAxes(node, x, axes);
  Expect(node, steps.size() == axes.size() && !Contains(steps, 0),
         "needs a step other than 0 for each axis");
  const Dims starts = VectorArgument(node, node.input(1), axes.size());
  const Dims ends = VectorArgument(node, node.input(2), axes.size());
  Types types = SameAsInput(node);
  for (size_t i = 0; x.has_rank() && i < axes.size(); ++i) {
    types[0].shape[axes[i]] = SlicedSize(x.dim(axes[i]), starts[i], ends[i], steps[i]);
  }
  const std::optional<Dims> contents = VectorContents(x);
  if (!contents || axes.empty() || !starts[0].is_static() || !ends[0].is_static()) return types;
  const SliceRange range =
      ResolveSlice(std::ssize(*contents), starts[0].size(), ends[0].size(), steps[0]);
  Dims picked;
  for (int64_t i = 0; i < range.count; ++i)
    picked.push_back((*contents)[range.start + i * steps[0]]);
  return WithContents(std::move(types), std::move(picked));
}

Types InferPad(const Node& node) {
  const Value x = node.input(0);
  const Ints& axes = node.attrs().IntList("axes");
  ExpectAxes(node, x, axes);
  ExpectRank(node, node.input(3), 0);
  const Dims before = VectorArgument(node, node.input(1), axes.size());
  const Dims after = VectorArgument(node, node.input(2), axes.size());
  Shape shape = x.shape();
  for (size_t i = 0; i < axes.size(); ++i) {
    Expect(node, before[i].size() >= 0 && after[i].size() >= 0, "a padding is negative");
    if (shape.has_rank()) shape[axes[i]] = shape[axes[i]] + (before[i] + after[i]);
  }
  return OneResult(SharedDType(node, {x, node.input(3)}), std::move(shape));
}

Types InferTile(const Node& node) {
  const Value x = node.input(0);
  const Shape repeats = ShapeFrom(node.input(1));
  Types types = SameAsInput(node);
  Shape& shape = types[0].shape;
  if (repeats.has_rank()) shape = Unify(shape, Shape::OfRank(repeats.rank()));
  if (!shape.has_rank()) return types;
  const Dims counts = VectorArgument(node, node.input(1), shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    Expect(node, counts[axis].size() >= 0, "a count is negative");
    shape[axis] = shape[axis] * counts[axis];
  }
  return OneResult(x.dtype(), shape);
}

Types InferGather(const Node& node) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  ExpectIndices(node, indices);
  const DType dtype = SharedDType(node, {x});
  if (!x.has_rank() || !indices.has_rank()) return OneResult(dtype, {});
  const int axis = x.shape().Axis(node.attrs().Int("axis"));
  Dims dims;
  Append(dims, x.shape(), 0, axis);
  Append(dims, indices.shape(), 0, indices.rank());
  Append(dims, x.shape(), axis + 1, x.rank());

  const std::optional<Dims> contents = VectorContents(x);
  std::optional<Dims> picked = contents ? Contents(indices) : std::nullopt;
  for (size_t i = 0; contents && picked && i < picked->size(); ++i) {
    Dim& element = (*picked)[i];
    const int64_t index = element.size() + (element.size() < 0 ? std::ssize(*contents) : 0);
    const bool is_known = element.is_static() && index >= 0 && index < std::ssize(*contents);
    element = is_known ? (*contents)[index] : Dim();
  }
  return WithContents(OneResult(dtype, std::move(dims)), std::move(picked));
}

Types InferGatherElements(const Node& node) {
  const Value x = node.input(0);
  ExpectIndices(node, node.input(1));
  ExpectAxes(node, x, {node.attrs().Int("axis")});
  return OneResult(SharedDType(node, {x}),
                   Unify(node.input(1).shape(), x.has_rank() ? Shape::OfRank(x.rank()) : Shape()));
}

// The shape of what operand 1's coordinates pick from operand 0.
Shape PickedShape(const Node& node, int64_t batch_dims) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  ExpectIndices(node, indices);
  if (!x.has_rank() || !indices.has_rank() || !indices.dim(-1).is_static()) return {};
  const int64_t depth = indices.dim(-1).size();
  Expect(
      node,
      batch_dims >= 0 && batch_dims < indices.rank() && depth > 0 && depth <= x.rank() - batch_dims,
      "the indices do not fit the rank");
  Dims dims;
  Append(dims, indices.shape(), 0, indices.rank() - 1);
  Append(dims, x.shape(), batch_dims + depth, x.rank());
  return dims;
}

Types InferGatherNd(const Node& node) {
  return OneResult(SharedDType(node, {node.input(0)}),
                   PickedShape(node, node.attrs().Int("batch_dims")));
}

Types InferScatterNd(const Node& node) {
  SharedDType(node, {node.input(0), node.input(2)});
  Unify(PickedShape(node, 0), node.input(2).shape());
  return SameAsInput(node);
}

Types InferNonZero(const Node& node) {
  const Value mask = node.input(0);
  Expect(node, mask.dtype() == DType::kBool && (!mask.has_rank() || mask.rank() > 0),
         "needs bool of rank 1 or more");
  return OneResult(DType::kInt64, Dims{mask.has_rank() ? Dim(mask.rank()) : Dim(), Dim()});
}

}  // namespace

namespace op {
constexpr OpDef kConcat = {.name = "Concat",
                           .max_inputs = kAnyInputs,
                           .infer = InferConcat,
                           .axes = AxisUse::kAlongAxesOfAll};
constexpr OpDef kSplit = {
    .name = "Split", .min_inputs = 2, .infer = InferSplit, .axes = AxisUse::kAlongAxes};
constexpr OpDef kSlice = {
    .name = "Slice", .min_inputs = 3, .infer = InferSlice, .axes = AxisUse::kAlongAxes};
constexpr OpDef kPad = {
    .name = "Pad", .min_inputs = 4, .infer = InferPad, .axes = AxisUse::kAlongAxes};
constexpr OpDef kTile = {.name = "Tile", .min_inputs = 2, .infer = InferTile};
constexpr OpDef kGather = {.name = "Gather", .min_inputs = 2, .infer = InferGather};
constexpr OpDef kGatherElements = {
    .name = "GatherElements", .min_inputs = 2, .infer = InferGatherElements};
constexpr OpDef kGatherNd = {.name = "GatherNd", .min_inputs = 2, .infer = InferGatherNd};
constexpr OpDef kScatterNd = {.name = "ScatterNd", .min_inputs = 3, .infer = InferScatterNd};
constexpr OpDef kNonZero = {.name = "NonZero", .infer = InferNonZero};
}  // namespace op

OpTable MovementOps() {
  static constexpr std::array kOps = {
      &op::kConcat, &op::kSplit,          &op::kSlice,    &op::kPad,       &op::kTile,
      &op::kGather, &op::kGatherElements, &op::kGatherNd, &op::kScatterNd, &op::kNonZero};
  return kOps;
}

SliceRange ResolveSlice(int64_t size, int64_t start, int64_t end, int64_t step) {
  const int64_t lowest = step > 0 ? 0 : -1;
  const auto place = [&](int64_t bound) {
    return std::clamp(bound < 0 ? bound + size : bound, lowest, size + lowest);
  };
  const int64_t span = place(end) - place(start);
  if (span == 0 || (span < 0) != (step < 0)) return {0, 0};
  return {place(start), (span + (step > 0 ? -1 : 1)) / step + 1};
}

Value Concat(const Values& parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  for (const Value part : parts) axis = NormalAxis(part, axis);
  return Make(op::kConcat, parts, {{"axis", axis}});
}

Value Stack(const Values& parts, int64_t axis) {
  Values raised;
  for (const Value part : parts) raised.push_back(Unsqueeze(part, {axis}));
  return Concat(raised, axis);
}

Values Split(Value x, const IntsOperand& sizes, int64_t axis) {
  const Value vector = sizes.In(x.module());
  if (vector.dim(0) == 1) return {x};
  return MakeAll(op::kSplit, {x, vector}, {{"axis", NormalAxis(x, axis)}});
}

Value Slice(Value x, const IntsOperand& starts, const IntsOperand& ends, const Ints& axes,
            const Ints& steps) {
  if (axes.empty()) return x;
  const bool is_forward =
      std::all_of(steps.begin(), steps.end(), [](int64_t step) { return step > 0; });
  const Value slice = Make(
      op::kSlice, {x, starts.In(x.module()), ends.In(x.module())},
      {{"axes", NormalAxes(x, axes)}, {"steps", steps.empty() ? Ints(axes.size(), 1) : steps}});
  return is_forward && slice.shape() == x.shape() ? x : slice;
}

Value SliceAxis(Value x, int64_t axis, const Operand& start, const Operand& end, int64_t step) {
  return Slice(x, {start}, {end}, {axis}, {step});
}

Value At(Value x, int64_t index, int64_t axis) {
  if (x.has_rank() && x.dim(axis).is_static()) {
    const int64_t size = x.dim(axis).size();
    if (index < -size || index >= size) {
      Refuse(Code::kShapeMismatch,
             Cat("the shape ", x.shape(), " has no index ", index, " on axis ", axis));
    }
    if (size == 1) return Squeeze(x, {axis});
  }
  return Gather(x, Constant(x.module(), Tensor::FromInts(DType::kInt64, {}, {&index, 1})), axis);
}

Value Reverse(Value x, const Ints& axes) {
  const Ints minus_ones(axes.size(), -1);
  return Slice(x, minus_ones, Ints(axes.size(), kToFront), axes, minus_ones);
}

Value Pad(Value x, const IntsOperand& before, const IntsOperand& after, const Ints& axes,
          const Operand& fill, std::string_view mode) {
  if (axes.empty()) return x;
  const Value padded =
      Make(op::kPad, {x, before.In(x.module()), after.In(x.module()), fill.Beside(x)},
           {{"axes", NormalAxes(x, axes)}, {"mode", mode}});
  return padded.shape() == x.shape() ? x : padded;
}

Value Tile(Value x, const IntsOperand& repeats) {
  const Value tiled = Make(op::kTile, {x, repeats.In(x.module())});
  return tiled.shape() == x.shape() ? x : tiled;
}

Value Gather(Value x, Value indices, int64_t axis) {
  return Make(op::kGather, {x, indices}, {{"axis", NormalAxis(x, axis)}});
}

Value GatherElements(Value x, Value indices, int64_t axis) {
  return Make(op::kGatherElements, {x, indices}, {{"axis", NormalAxis(x, axis)}});
}

Value GatherNd(Value x, Value indices, int64_t batch_dims) {
  return Make(op::kGatherNd, {x, indices}, {{"batch_dims", batch_dims}});
}

Value ScatterNd(Value x, Value indices, Value updates, std::string_view reduction) {
  return Make(op::kScatterNd, {x, indices, updates}, {{"reduction", reduction}});
}

Value NonZero(Value mask) { return Make(op::kNonZero, {mask}); }

}  // namespace thaw
