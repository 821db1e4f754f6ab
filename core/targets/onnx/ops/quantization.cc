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

bool HasUser(Value x, const OpDef& op) {
  return std::ranges::any_of(x.uses(), [&](const Use& use) { return use.user->Is(op); });
}

bool MeetsProduct(Value weights) {
  return HasUser(weights, op::kMatMul) || std::ranges::any_of(weights.uses(), [](const Use& use) {
           return use.user->Is(op::kCast) && HasUser(use.user->output(), op::kMatMul);
         });
}

// For the symmetric int8 weights of --quantize, with one scale for each channel.
Values LowerWeights(const Node& node, Emitter& onnx) {
  const Value codes = node.input(0);
  const Value weights = node.output();
  const bool meets_product = MeetsProduct(weights);
  // No runtime has a use for the codes of a table or a recurrent layer. This one folds these two
  // nodes when it loads, but would repeat a DequantizeLinear of the whole weight on every run.
  if (!meets_product && !HasUser(weights, op::kConv) && !HasUser(weights, op::kConvTranspose) &&
      !HasUser(weights, op::kCast)) {
    const Value levels = onnx.As("Cast", {codes}, {{"to", DType::kFloat32}})[0];
    return onnx.As("Mul", {levels, node.input(1)});
  }
  const int64_t axis = ScaledAxis(node);
  const Values results = axis == 0
                             ? onnx.As("DequantizeLinear", {codes, Reshape(node.input(1), Ints())})
                             : onnx.As("DequantizeLinear", {codes, Flatten(node.input(1))},
                                       {{"axis", axis + codes.rank()}});
  // Of a product it would make a kernel that rounds the other operand too.
  return {meets_product ? onnx.Barrier(results[0]) : results[0]};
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
