// Random numbers.
#include "core/ir/ops/random.h"

#include <cmath>

#include "core/ir/formulas.h"
#include "core/ir/ops.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

// From this opset on, Dropout is the only random op for which the runtime has a kernel.
constexpr int kOnlyDropoutOpset = 22;

// Each binary digit is a toss of Dropout's coin.
Value UniformFromDropout(const Node& node, Emitter& onnx) {
  const Value result = node.output();
  const int64_t digits = FormatOf(result.dtype()).fraction_bits;
  const DType dtype = result.dtype();
  std::vector<double> places(digits);
  for (int i = 0; i < digits; ++i) places[i] = std::ldexp(1.0, -1 - i);
  const Value half = Scalar(node.module(), DType::kFloat32, 0.5);
  const Value coins = Expand(half, {node.input(0), digits});
  // The runtime's optimiser removes a Dropout whose mask is unused.
  const Attributes seed =
      node.attrs().Has("seed") ? Attributes{{"seed", node.attrs().Int("seed")}} : Attributes();
  const Value mask =
      onnx.EmitAll("Dropout", {coins, half, Scalar(node.module(), DType::kBool, 1)}, seed,
                   {{coins.dtype(), coins.shape()}, {DType::kBool, coins.shape()}})[1];
  return ReduceSum(
      Cast(mask, dtype) * Constant(node.module(), Tensor::FromDoubles(dtype, {digits}, places)),
      {-1});
}

Values LowerRandom(const Node& node, Emitter& onnx) {
  if (onnx.opset() >= kOnlyDropoutOpset) {
    const Value uniform = UniformFromDropout(node, onnx);
    if (node.Is(op::kRandomUniform)) return {uniform};
    // Half a step up, so that neither tail is infinite.
    const Value centred =
        uniform - (0.5 - std::ldexp(0.5, -FormatOf(uniform.dtype()).fraction_bits));
    return {NormalQuantile(centred, 0.5 - Abs(centred))};
  }
  const std::string_view name = node.Is(op::kRandomUniform) ? "RandomUniform" : "RandomNormal";
  Attributes attributes = {{"dtype", node.output().dtype()}};
  if (node.attrs().Has("seed")) {
    attributes = attributes.With({"seed", static_cast<double>(node.attrs().Int("seed"))});
  }
  const std::optional<Ints> shape = ConstantInts(node.input(0));
  // An empty list of sizes would be no attribute.
  if (shape && !shape->empty()) return onnx.As(name, {}, attributes.With({"shape", *shape}));
  const Value like = Expand(ScalarLike(node.output(), 0), node.input(0));
  return onnx.As(std::string(name) + "Like", {like}, attributes);
}

constexpr Lowering kTable[] = {{.op = &op::kRandomUniform, .lower = LowerRandom},
                               {.op = &op::kRandomNormal, .lower = LowerRandom}};

}  // namespace

Lowerings RandomLowerings() { return kTable; }

}  // namespace thaw::onnx
