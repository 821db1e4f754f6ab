// QuantizeLinear and DequantizeLinear.
#include "core/ir/ops/quantization.h"

#include <algorithm>

#include "core/ir/ops.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

// The runtime runs a layer between Dequantize and Quantize in integers. That rounds its bias, and
// its weights if they are floats, and the errors grow from layer to layer. A product of a whole
// number and a step is no such layer.
bool IsOnGrid(Value x) {
  const Node* product = x.producer(op::kMul);
  return product != nullptr && (product->input(0).producer(op::kFloor) != nullptr ||
                                product->input(0).producer(op::kRound) != nullptr);
}

bool IsOnlyFor(const OpDef& op, Value x) {
  return std::ranges::all_of(x.uses(), [&](const Use& use) { return use.user->Is(op); });
}

// For the symmetric int8 weights of --quantize, with one scale for each channel.
Values LowerWeights(const Node& node, Emitter& onnx) {
  const Value codes = node.input(0);
  const Value weights = node.output();
  // The runtime folds these two when it loads. It would repeat a DequantizeLinear of the whole
  // table on every run, for the few rows that are looked up.
  if (IsOnlyFor(op::kGather, weights)) {
    const Value levels = onnx.As("Cast", {codes}, {{"to", DType::kFloat32}})[0];
    return onnx.As("Mul", {levels, node.input(1)});
  }
  const int64_t axis = ScaledAxis(node);
  const Values results = axis == 0
                             ? onnx.As("DequantizeLinear", {codes, Reshape(node.input(1), Ints())})
                             : onnx.As("DequantizeLinear", {codes, Flatten(node.input(1))},
                                       {{"axis", axis + codes.rank()}});
  // Of a product it would make a kernel that rounds the other operand too.
  const bool meets_no_product = IsOnlyFor(op::kConv, weights) || IsOnlyFor(op::kCast, weights);
  return {meets_no_product ? results[0] : onnx.Barrier(results[0])};
}

Values LowerLinear(const Node& node, Emitter& onnx) {
  if (node.input(0).constant() != nullptr && node.input(0).dtype() == DType::kInt8 &&
      UniformValue(node.input(2)) == 0) {
    return LowerWeights(node, onnx);
  }
  const std::string_view op_type = node.Is(op::kQuantize) ? "QuantizeLinear" : "DequantizeLinear";
  // Unlike the IR's, these ops do not broadcast their first operand.
  Value x = node.input(0);
  if (x.has_rank() && !(x.shape() == node.output().shape())) x = Expand(x, ShapeOf(node.input(1)));
  if (node.Is(op::kQuantize) && !IsOnGrid(x)) x = onnx.Barrier(x);
  // Of weights too large to fold, it would make a kernel that rounds the other operand.
  if (node.Is(op::kDequantize) && x.constant() != nullptr) return node.op().decompose(node);
  const int64_t axis = ScaledAxis(node);
  if (axis == 0) {
    return onnx.As(op_type, {x, Reshape(node.input(1), Ints()), Reshape(node.input(2), Ints())});
  }
  const Values results = onnx.As(op_type, {x, Flatten(node.input(1)), Flatten(node.input(2))},
                                 {{"axis", x.has_rank() ? axis + x.rank() : axis}});
  // The integer kernels that the runtime would put in place of the next op take only one scale.
  return {node.Is(op::kDequantize) ? onnx.Barrier(results[0]) : results[0]};
}

constexpr Lowering kTable[] = {
    {.op = &op::kQuantize, .lower = LowerLinear},
    {.op = &op::kDequantize, .lower = LowerLinear},
};

}  // namespace

Lowerings QuantizationLowerings() { return kTable; }

}  // namespace thaw::onnx
