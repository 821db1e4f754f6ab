// Branches, loops and the user's own ops.
#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/loop_sizes.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

void RequireResultTypes(const Node& node, Emitter& onnx) {
  for (Value result : node.outputs()) {
    if (result.dtype() == DType::kBFloat16) onnx.RequireOpset(16, "bfloat16 in a branch or loop");
  }
}

Values LowerIf(const Node& node, Emitter& onnx) {
  RequireResultTypes(node, onnx);
  return onnx.EmitWithBodies("If", node.inputs(), onnx.result_types());
}

// After no trips, the runtime gives 0 for each open size of a scanned value.
Value RestoreOpenSizes(const Node& loop, Value scanned, const Shape& shape) {
  if (!shape.has_rank()) return scanned;
  Values sizes(shape.rank());
  bool found = false;
  for (int axis = 1; axis < shape.rank(); ++axis) {
    if (!shape[axis].is_static()) sizes[axis] = FindSize(loop, shape[axis]);
    found = found || sizes[axis];
  }
  if (!found) return scanned;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!sizes[axis]) sizes[axis] = DimOf(scanned, axis);
  }
  return Reshape(scanned, sizes);
}

Values LowerWhile(const Node& node, Emitter& onnx) {
  RequireResultTypes(node, onnx);
  Values inputs = node.inputs();
  const std::optional<Ints> trips = ConstantInts(inputs[0]);
  if (trips && (*trips)[0] == kNoTripLimit) inputs[0] = {};
  const bool starts = trips && (*trips)[0] > 0 && UniformValue(inputs[1]).value_or(0) != 0;
  Types types = onnx.result_types();
  if (starts) return onnx.EmitWithBodies("Loop", inputs, types);

  const size_t carried = inputs.size() - 2;
  for (size_t i = carried; i < types.size(); ++i) {
    if (types[i].shape.has_rank()) types[i].shape = Shape::Of(types[i].shape.sizes());
  }
  Values results = onnx.EmitWithBodies("Loop", inputs, types);
  for (int i = static_cast<int>(carried); i < node.output_count(); ++i) {
    results[i] = RestoreOpenSizes(node, results[i], node.output(i).shape());
  }
  return results;
}

Values LowerCustom(const Node& node, Emitter& onnx) {
  const Attributes& attributes = node.attrs();
  return onnx.EmitCustom(attributes.String("_domain"), 1, attributes.String("_op"), node.inputs(),
                         attributes, onnx.result_types());
}

constexpr Lowering kTable[] = {
    {.op = &op::kIf, .lower = LowerIf},
    {.op = &op::kWhile, .lower = LowerWhile},
    {.op = &op::kCustom, .lower = LowerCustom},
};

}  // namespace

Lowerings ControlLowerings() { return kTable; }

}  // namespace thaw::onnx
