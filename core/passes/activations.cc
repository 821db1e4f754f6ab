// Recognises activations that TensorFlow spells as arithmetic, and dropout that drops nothing.
#include <algorithm>
#include <numbers>

#include "core/ir/ops.h"
#include "core/ir/ops/layers.h"
#include "core/ir/ops/random.h"
#include "core/passes/formula.h"
#include "core/passes/matching.h"
#include "core/passes/rules.h"

namespace thaw {
namespace {

// x times a + b * f(argument), where f is one op.
struct Gated {
  Value x;
  const Node* function;
  Cubic gate;
};

// The ways to read a product as that. x is looked for along the function's argument.
std::vector<Gated> ReadAsGated(const Node& node, std::initializer_list<const OpDef*> functions) {
  constexpr int kArgumentDepth = 6;
  std::vector<Gated> readings;
  if (!IsFloat32(node)) return readings;
  for (const Term::Factor& factor : AsTerm(node.output()).factors) {
    const Value result = BehindAffine(factor.value);
    const Node& function = result.node();
    if (std::find(functions.begin(), functions.end(), &function.op()) == functions.end()) continue;
    const std::optional<Cubic> gate = AsCubic(factor.value, result);
    Value x = function.input(0);
    for (int depth = 0; gate && depth < kArgumentDepth; ++depth) {
      const Term term = AsTerm(node.output(), x);
      if (term.constants.empty() && term.Is({{x, 1}, {factor.value, 1}}) &&
          x.shape() == node.output().shape()) {
        readings.push_back(
            {x, &function, {(*gate)[0] * term.coefficient, (*gate)[1] * term.coefficient}});
      }
      if (x.node().op().axes != AxisUse::kElementwise) break;
      x = x.node().input(x.node().input(0).constant() != nullptr ? x.node().input_count() - 1 : 0);
    }
  }
  return readings;
}

bool FuseGelu(Node& node, Rewriter& rewriter) {
  constexpr double kRootHalf = 1 / std::numbers::sqrt2;
  for (const auto& [x, function, gate] : ReadAsGated(node, {&op::kErf, &op::kErfc, &op::kTanh})) {
    const bool is_erfc = function->Is(op::kErfc);
    const bool is_tanh = function->Is(op::kTanh);
    const Cubic argument = is_tanh ? Cubic{0, kGeluSlope, 0, kGeluSlope * kGeluCubic}
                                   : Cubic{0, is_erfc ? -kRootHalf : kRootHalf};
    if (IsNear(gate, {is_erfc ? 0 : 0.5, 0.5}) &&
        IsNear(AsCubic(function->input(0), x), argument)) {
      return rewriter.Replace(node, Make(op::kGelu, {x}, {{"approximate", is_tanh}}));
    }
  }
  return rewriter.Decline("no GELU");
}

bool FuseSwish(Node& node, Rewriter& rewriter) {
  for (const auto& [x, function, gate] : ReadAsGated(node, {&op::kSigmoid})) {
    if (gate == Cubic{0, 1} && function->input(0) == x)
      return rewriter.Replace(node, Make(op::kSwish, {x}));
  }
  return rewriter.Decline("no swish");
}

// As a function of x, `scale` times a Clip or HardSigmoid: its alpha and beta as a HardSigmoid.
std::optional<Cubic> AsHardSigmoid(const Node& function, double scale, Value x) {
  const std::optional<Cubic> line = AsCubic(function.input(0), x);
  if (!line || (*line)[1] == 0 || (*line)[2] != 0 || (*line)[3] != 0) return std::nullopt;
  const Attributes& attrs = function.attrs();
  if (function.Is(op::kHardSigmoid)) {
    if (scale != 1) return std::nullopt;
    return Cubic{(*line)[0] * attrs.Float("alpha") + attrs.Float("beta"),
                 (*line)[1] * attrs.Float("alpha")};
  }
  if (attrs.Float("min") != 0 || !IsNear(attrs.Float("max") * scale, 1)) return std::nullopt;
  return Cubic{(*line)[0] * scale, (*line)[1] * scale};
}

bool FuseHardSwish(Node& node, Rewriter& rewriter) {
  for (const auto& [x, function, gate] : ReadAsGated(node, {&op::kClip, &op::kHardSigmoid})) {
    if (gate[0] == 0 && IsNear(AsHardSigmoid(*function, gate[1], x), {0.5, 1.0 / 6})) {
      return rewriter.Replace(node, Make(op::kHardSwish, {x}));
    }
  }
  return rewriter.Decline("no hard swish");
}

bool FuseHardSigmoid(Node& node, Rewriter& rewriter) {
  if (!IsFloat32(node)) return rewriter.Decline("not float32");
  const Term term = AsTerm(node.output());
  const Node* clip = term.factors.size() == 1 ? term.factors[0].value.producer(op::kClip) : nullptr;
  if (clip == nullptr || term.factors[0].power != 1 || !term.constants.empty())
    return rewriter.Decline("no scaled Clip");
  // Only the shift and the scale next to it: further ones may be a batch norm's.
  Value x = clip->input(0);
  for (const OpDef* step : {&op::kAdd, &op::kMul}) {
    const Value operand =
        x.node().Is(*step) && x.HasOneUse() ? OnlyVariableOperand(x.node()) : Value();
    if (operand && AsCubic(x, operand)) x = operand;
  }
  const std::optional<Cubic> line = AsHardSigmoid(*clip, term.coefficient, x);
  if (!line || !IsNear((*line)[0], 0.5) || x.shape() != node.output().shape())
    return rewriter.Decline("no hard sigmoid");
  return rewriter.Replace(node,
                          Make(op::kHardSigmoid, {x}, {{"alpha", (*line)[1]}, {"beta", 0.5}}));
}

// k, where `value` is k * min(x, 0).
std::optional<double> AsNegativePart(Value value, Value x) {
  const Node& node = value.node();
  const auto is_of_x = [&](Value operand, const OpDef& op) {
    return operand.node().Is(op) && operand.node().input(0) == x;
  };
  if (node.Is(op::kRelu) && is_of_x(node.input(0), op::kNeg)) return -1;
  if (node.Is(op::kSub) && node.input(0) == x && is_of_x(node.input(1), op::kAbs)) return 2;
  const std::optional<WithConstant> operands =
      node.Is(op::kMin) ? SplitConstant(node) : std::nullopt;
  if (operands && operands->variable == x && UniformValue(operands->constant) == 0) return 1;
  return std::nullopt;
}

bool ReplaceWithSlope(Node& node, Value x, Value slope, Rewriter& rewriter) {
  if (x.shape() != node.output().shape() || !IsFiniteConstant(slope))
    return rewriter.Decline("no slope");
  const std::optional<double> alpha = UniformValue(slope);
  return rewriter.Replace(
      node, alpha ? Make(op::kLeakyRelu, {x}, {{"alpha", *alpha}}) : Make(op::kPRelu, {x, slope}));
}

// Relu(x) plus a multiple of the negative part.
bool FusePRelu(Node& node, Rewriter& rewriter) {
  for (int i = 0; IsFloat32(node) && i < (node.Is(op::kAdd) ? 2 : 1); ++i) {
    const Node* relu = node.input(i).producer(op::kRelu);
    if (relu == nullptr) continue;
    const Value x = relu->input(0);
    Term term = AsTerm(node.input(1 - i));
    if (term.factors.size() != 1 || term.factors[0].power != 1) continue;
    if (const std::optional<double> multiple = AsNegativePart(term.factors[0].value, x)) {
      term.coefficient *= node.Is(op::kAdd) ? *multiple : -*multiple;
      return ReplaceWithSlope(node, x, term.Scale(x), rewriter);
    }
  }
  return rewriter.Decline("no PReLU");
}

// Max(x, alpha * x)
bool FuseLeakyRelu(Node& node, Rewriter& rewriter) {
  for (int i = 0; IsFloat32(node) && i < 2; ++i) {
    const Value x = node.input(i);
    const Term term = AsTerm(node.input(1 - i), x);
    if (term.Is({{x, 1}}) && term.constants.empty() && term.coefficient > 0 &&
        term.coefficient < 1) {
      return ReplaceWithSlope(node, x, term.Scale(x), rewriter);
    }
  }
  return rewriter.Decline("no leaky ReLU");
}

// The mask of dropout: Floor(keep + uniform), or rate <= uniform.
bool DropDropout(Node& node, Rewriter& rewriter) {
  const bool is_floor = node.Is(op::kFloor);
  const Value noise = node.input(is_floor ? 0 : 1);
  const Node* uniform = BehindAffine(noise).producer(op::kRandomUniform);
  if (uniform == nullptr || AsCubic(noise, uniform->output()) != Cubic{is_floor ? 1.0 : 0.0, 1} ||
      (!is_floor && UniformValue(node.input(0)) != 0) ||
      node.output().shape() != uniform->output().shape()) {
    return rewriter.Decline("it may drop something");
  }
  return rewriter.Replace(node, Expand(ScalarLike(node.output(), 1), uniform->input(0)));
}

}  // namespace

Rules ActivationRules() {
  const std::vector<const OpDef*> products = {&op::kMul, &op::kDiv};
  return {
      {"fuse-gelu", products, FuseGelu},
      {"fuse-swish", products, FuseSwish},
      {"fuse-hard-swish", products, FuseHardSwish},
      {"fuse-hard-sigmoid", {&op::kMul, &op::kDiv, &op::kClip}, FuseHardSigmoid},
      {"fuse-prelu", {&op::kAdd, &op::kSub}, FusePRelu},
      {"fuse-leaky-relu", {&op::kMax}, FuseLeakyRelu},
  };
}

Rules DropoutRules() { return {{"drop-dropout", {&op::kFloor, &op::kLessEqual}, DropDropout}}; }

}  // namespace thaw
