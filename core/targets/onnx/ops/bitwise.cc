// Ops on the bits of integers.
#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

constexpr int kBitwiseOpset = 18;

// a & b, by spreading the bits along a new axis.
Value CommonBits(Value a, Value b) {
  const int width = 8 * SizeOf(a.dtype());
  Ints powers;
  for (int bit = 0; bit < width; ++bit) powers.push_back(static_cast<int64_t>(uint64_t{1} << bit));
  const Value weights = Constant(a.module(), Tensor::FromInts(DType::kUInt64, {width}, powers));
  const auto bits = [&](Value x) {
    return Mod(Unsqueeze(Cast(x, DType::kUInt64), {-1}) / weights, 2);
  };
  return Cast(ReduceSum(bits(a) * bits(b) * weights, {-1}), a.dtype());
}

Values LowerBitAnd(const Node& node, Emitter& onnx) {
  if (onnx.opset() >= kBitwiseOpset) return onnx.As("BitwiseAnd", node.inputs());
  return {CommonBits(node.input(0), node.input(1))};
}

Values LowerBitOr(const Node& node, Emitter& onnx) {
  if (onnx.opset() >= kBitwiseOpset) return onnx.As("BitwiseOr", node.inputs());
  return {node.input(0) + node.input(1) - CommonBits(node.input(0), node.input(1))};
}

Values LowerBitXor(const Node& node, Emitter& onnx) {
  if (onnx.opset() >= kBitwiseOpset) return onnx.As("BitwiseXor", node.inputs());
  return {node.input(0) + node.input(1) - CommonBits(node.input(0), node.input(1)) * 2};
}

// BitShift takes only unsigned types.
Value ShiftUnsigned(const Node& node, Value x, const char* direction, Emitter& onnx) {
  const DType wide = SizeOf(x.dtype()) == 8 ? DType::kUInt64 : DType::kUInt32;
  const Value shifted = onnx.Emit("BitShift", {Cast(x, wide), Cast(node.input(1), wide)},
                                  {{"direction", direction}}, {wide, node.output().shape()});
  return Cast(shifted, x.dtype());
}

Values LowerShiftLeft(const Node& node, Emitter& onnx) {
  return {ShiftUnsigned(node, node.input(0), "LEFT", onnx)};
}

Values LowerShiftRight(const Node& node, Emitter& onnx) {
  const Value x = node.input(0);
  if (IsUnsigned(x.dtype())) return {ShiftUnsigned(node, x, "RIGHT", onnx)};
  // A negative number is complemented before and after.
  const Value negative = Less(x, 0);
  const Value shifted = ShiftUnsigned(node, Select(negative, -1 - x, x), "RIGHT", onnx);
  return {Select(negative, -1 - shifted, shifted)};
}

constexpr Lowering kTable[] = {
    {.op = &op::kBitAnd, .lower = LowerBitAnd, .types = kIntegers},
    {.op = &op::kBitOr, .lower = LowerBitOr, .types = kIntegers},
    {.op = &op::kBitXor, .lower = LowerBitXor, .types = kIntegers},
    {.op = &op::kShiftLeft, .lower = LowerShiftLeft, .types = kIntegers},
    {.op = &op::kShiftRight, .lower = LowerShiftRight, .types = kIntegers},
};

}  // namespace

Lowerings BitwiseLowerings() { return kTable; }

}  // namespace thaw::onnx
