// Ops that read or change a shape.
#include <algorithm>

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

// Whether `shape` means the same when a 0 in it copies the size of x.
bool MayCopyZeros(Value x, Value shape) {
  const std::optional<Dims> sizes = Contents(shape);
  if (!sizes) return false;
  for (int axis = 0; axis < sizes->size(); ++axis) {
    const Dim& size = (*sizes)[axis];
    // Beside a copied 0, the runtime cannot work out a -1.
    if (size == -1 || size == 0) return false;
    if (size.is_static()) continue;
    if (!x.has_rank() || axis >= x.rank() || !(x.dim(axis) == size)) return false;
  }
  return true;
}

// The node's shape as a constant in ONNX's terms: 0 copies a size, and -1 stands for the rest.
std::optional<Ints> ConstantShape(const Node& node) {
  const Value x = node.input(0);
  const Shape& shape = node.output().shape();
  if (!shape.has_rank()) return std::nullopt;
  Ints sizes = shape.sizes();
  if (Contains(sizes, 0)) return std::nullopt;
  if (std::count(sizes.begin(), sizes.end(), -1) <= 1) return sizes;
  // With a copied size, which may be 0, the rest could not be told.
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (sizes[axis] != -1) continue;
    if (!x.has_rank() || axis >= x.rank() || !(x.dim(axis) == shape[axis])) return std::nullopt;
    sizes[axis] = 0;
  }
  return sizes;
}

// `shape` with its -1 worked out for an empty x: beside a 0, from the sizes that are not 0.
Value EmptyShape(Value x, Value shape) {
  const auto volume = [](Value sizes) {
    return ReduceProd(Cast(Max(sizes, 1), DType::kFloat64), {0});
  };
  const Value rest = Cast(volume(ShapeOf(x)) / volume(shape), DType::kInt64);
  return Select(Less(shape, 0), Select(ReduceMax(Equal(shape, 0), {0}), rest, 0), shape);
}

Values LowerReshape(const Node& node, Emitter& onnx) {
  const Value x = node.input(0);
  Value shape = node.input(1);
  if (const std::optional<Ints> sizes = ConstantShape(node)) {
    return onnx.As("Reshape", {x, onnx.Vector(*sizes)});
  }
  if (node.attrs().Bool("zero_copies")) return onnx.As("Reshape", {x, shape});
  if (node.output().shape().is_static()) shape = onnx.Vector(node.output().shape().sizes());
  if (MayCopyZeros(x, shape)) return onnx.As("Reshape", {x, shape});
  if (onnx.opset() >= 14) return onnx.As("Reshape", {x, shape}, {{"allowzero", 1}});
  // If takes no bfloat16 yet.
  if (x.dtype() == DType::kBFloat16)
    return {Cast(Reshape(Cast(x, DType::kFloat32), shape), x.dtype())};
  return If(
      Equal(SizeOf(x), 0),
      [&]() -> Values {
        const Value nothing = Constant(node.module(), Tensor::Zeros(x.dtype(), {}));
        return {Expand(nothing, EmptyShape(x, shape))};
      },
      [&] { return onnx.As("Reshape", {x, shape}); });
}

Values LowerSqueeze(const Node& node, Emitter& onnx) {
  return onnx.As(node.Is(op::kSqueeze) ? "Squeeze" : "Unsqueeze",
                 {node.input(0), onnx.Vector(node.attrs().IntList("axes"))});
}

Values LowerTranspose(const Node& node, Emitter& onnx) {
  return onnx.As("Transpose", node.inputs(), {{"perm", node.attrs().IntList("perm")}});
}

// The runtime drops an Expand that makes no axis longer, even if it takes one from 1 to 0.
Values LowerExpand(const Node& node, Emitter& onnx) {
  Value x = node.input(0);
  const Shape& shape = node.output().shape();
  if (x.has_rank() && shape.has_rank()) {
    for (int axis = -x.rank(); axis < 0; ++axis) {
      if (shape[axis] == 0 && x.dim(axis) == 1) x = SliceAxis(x, axis, 0, 0);
    }
  }
  return onnx.As("Expand", {x, node.input(1)});
}

Values LowerRange(const Node& node, Emitter& onnx) {
  const Value start = node.input(0);
  const Value step = node.input(2);
  if (!IsFloat(start.dtype())) return onnx.As("Range", node.inputs());
  // The runtime adds the step again and again, and rounding errors pile up.
  const Value count = Cast(Ceil((node.input(1) - start) / step), DType::kInt64);
  return {start + Cast(Range(0, count), start.dtype()) * step};
}

constexpr Lowering kTable[] = {
    {.op = &op::kShape, .same_as = "Shape"},
    {.op = &op::kReshape, .lower = LowerReshape},
    {.op = &op::kSqueeze, .lower = LowerSqueeze},
    {.op = &op::kUnsqueeze, .lower = LowerSqueeze},
    {.op = &op::kTranspose, .lower = LowerTranspose},
    {.op = &op::kExpand, .lower = LowerExpand, .types = kAllButHalves | TypeSet{DType::kFloat16}},
    {.op = &op::kRange,
     .lower = LowerRange,
     .types = kWideNumbers | TypeSet{DType::kFloat16, DType::kBFloat16}},
};

}  // namespace

Lowerings ShapingLowerings() { return kTable; }

}  // namespace thaw::onnx
