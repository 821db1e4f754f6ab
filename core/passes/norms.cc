// Recognises normalisation layers. Each first becomes Standardize, whatever its spelling; its axes
// then tell which layer it is.
#include <algorithm>

#include "core/ir/infer.h"
#include "core/ir/ops.h"
#include "core/ir/ops/layers.h"
#include "core/passes/axis_groups.h"
#include "core/passes/formula.h"
#include "core/passes/matching.h"
#include "core/passes/rules.h"

namespace thaw {
namespace {

// combine(reduction(base * base), epsilon), with the reduced axes kept.
struct Spread {
  Value value;
  Value base;
  Attributes attributes;
};

// The spread by whose root `term` divides.
std::optional<Spread> FindSpread(const Term& term, const OpDef& combine, const OpDef& reduction) {
  for (const Term::Factor& factor : term.factors) {
    if (factor.power != -0.5 || !factor.value.node().Is(combine)) continue;
    const std::optional<WithConstant> operands = SplitConstant(factor.value.node());
    const std::optional<double> epsilon =
        operands ? UniformValue(operands->constant) : std::nullopt;
    const Node* reduced = operands ? operands->variable.producer(reduction) : nullptr;
    if (!epsilon || reduced == nullptr || !reduced->attrs().Bool("keep_dims")) continue;
    const Node& square = reduced->input(0).node();
    const bool is_square = (square.Is(op::kMul) && square.input(0) == square.input(1)) ||
                           (square.Is(op::kPow) && UniformValue(square.input(1)) == 2);
    if (is_square && *epsilon >= 0 && square.input(0).shape() == square.output().shape()) {
      return Spread{factor.value,
                    square.input(0),
                    {{"axes", reduced->attrs().IntList("axes")}, {"epsilon", *epsilon}}};
    }
  }
  return std::nullopt;
}

// The mean in `difference` = x - mean(x), over the spread's axes.
const Node* MeanIn(Value difference, const Spread& spread) {
  const Node* sub = difference.producer(op::kSub);
  const Node* mean = sub == nullptr ? nullptr : sub->input(1).producer(op::kReduceMean);
  const bool fits = mean != nullptr && mean->input(0) == sub->input(0) &&
                    mean->attrs().Bool("keep_dims") &&
                    mean->attrs().IntList("axes") == spread.attributes.IntList("axes");
  return fits ? mean : nullptr;
}

bool ReplaceScaled(Node& node, Value normalized, const Term& term, Value shift,
                   Rewriter& rewriter) {
  Value result = normalized * term.Scale(normalized);
  if (shift) result = result + shift;
  return result.shape() == node.output().shape() && rewriter.Replace(node, result);
}

// base / sqrt(spread), times constants.
bool FuseQuotient(Node& node, Rewriter& rewriter, const OpDef& combine, const OpDef& reduction,
                  bool is_centred) {
  if (!IsFloat32(node)) return rewriter.Decline("not float32");
  const std::optional<Spread> spread = FindSpread(AsTerm(node.output()), combine, reduction);
  if (!spread) return rewriter.Decline("it divides by no spread");
  const Term term = AsTerm(node.output(), spread->base);
  const Node* mean = MeanIn(spread->base, *spread);
  if (!term.Is({{spread->base, 1}, {spread->value, -0.5}}) || (is_centred && mean == nullptr)) {
    return rewriter.Decline("it divides something else");
  }
  const OpDef& layer = is_centred
                           ? op::kStandardize
                           : (&reduction == &op::kReduceMean ? op::kRmsNorm : op::kL2Normalize);
  return ReplaceScaled(
      node, Make(layer, {is_centred ? mean->input(0) : spread->base}, spread->attributes), term, {},
      rewriter);
}

// x * k - mean * k + shift with k = scale / sqrt(variance + epsilon), as tf.nn.batch_normalization
// spells it.
bool FuseSpreadOutStandardize(Node& node, Rewriter& rewriter) {
  const Node* product = node.input(0).producer(op::kMul);
  if (!IsFloat32(node) || product == nullptr) return rewriter.Decline("no product");
  const std::optional<Spread> spread =
      FindSpread(AsTerm(product->input(1)), op::kAdd, op::kReduceMean);
  const Node* mean = spread ? MeanIn(spread->base, *spread) : nullptr;
  if (!spread || mean == nullptr) return rewriter.Decline("it divides by no deviation");
  const Value x = mean->input(0);
  const std::vector<Term> terms = AsSum(node.output(), x);
  const Term* of_mean = nullptr;
  Value shift;
  for (const Term& term : std::span(terms).subspan(1)) {
    if (of_mean == nullptr && term.Is({{mean->output(), 1}, {spread->value, -0.5}})) {
      of_mean = &term;
    } else if (term.factors.empty() && !shift) {
      shift = term.Scale(x);
    } else {
      return rewriter.Decline("it adds something else");
    }
  }
  if (of_mean == nullptr || !terms[0].Is({{x, 1}, {spread->value, -0.5}}) ||
      UniformValue(Equal(terms[0].Scale(x), -of_mean->Scale(x))) != 1) {
    return rewriter.Decline("x and its mean are scaled differently");
  }
  return ReplaceScaled(node, Make(op::kStandardize, {x}, spread->attributes), terms[0], shift,
                       rewriter);
}

bool FuseStandardize(Node& node, Rewriter& rewriter) {
  if (node.Is(op::kAdd)) return FuseSpreadOutStandardize(node, rewriter);
  return FuseQuotient(node, rewriter, op::kAdd, op::kReduceMean, /*is_centred=*/true);
}

bool FuseRmsNorm(Node& node, Rewriter& rewriter) {
  return FuseQuotient(node, rewriter, op::kAdd, op::kReduceMean, /*is_centred=*/false);
}

bool FuseL2Normalize(Node& node, Rewriter& rewriter) {
  return FuseQuotient(node, rewriter, op::kMax, op::kReduceSum, /*is_centred=*/false);
}

// The axes that a Standardize really mixes: those of size 1 do not count.
Ints MixedAxes(const Node& node) {
  Ints axes = NormalAxes(node.input(0), node.attrs().IntList("axes"));
  std::erase_if(axes, [&](int64_t axis) { return node.input(0).dim(axis) == 1; });
  std::sort(axes.begin(), axes.end());
  return axes;
}

Value WithNeutralScale(const OpDef& layer, Value x, const Ints& sizes,
                       const Attributes& attributes) {
  const auto filled = [&](double value) {
    return Constant(x.module(), Tensor::Scalar(x.dtype(), value).BroadcastTo(sizes));
  };
  return Make(layer, {x, filled(1), filled(0)}, attributes);
}

// x as a LayerNorm over the axes from `first` on; null unless their sizes are static.
Value LayerNormFrom(Value x, int64_t first, const Node& standardize) {
  const Ints all = x.shape().sizes();
  const Ints sizes(all.begin() + first, all.end());
  if (Contains(sizes, -1) || Contains(sizes, 0)) return {};
  return WithNeutralScale(
      op::kLayerNorm, x, sizes,
      {{"first_axis", first}, {"epsilon", standardize.attrs().Float("epsilon")}});
}

bool FuseLayerNorm(Node& node, Rewriter& rewriter) {
  Value x = node.input(0);
  const Ints axes = MixedAxes(node);
  if (axes.empty()) return rewriter.Decline("it mixes nothing");
  for (int64_t axis = axes[0]; axis < x.rank(); ++axis) {
    if (!Contains(axes, axis) && x.dim(axis) != 1)
      return rewriter.Decline("its axes are not the last");
  }
  const Value norm = LayerNormFrom(x, axes[0], node);
  return norm && rewriter.Replace(node, norm);
}

// Keras 2 reshapes to [1, rows, width, 1] for a fused batch norm, and back.
bool DropReshapesAroundLayerNorm(Node& node, Rewriter& rewriter) {
  const Node* norm = node.input(0).producer(op::kLayerNorm);
  if (norm == nullptr || !IsPrivateTo(node.input(0), node) || !IsReshape(norm->input(0).node()) ||
      UniformValue(norm->input(1)) != 1 || UniformValue(norm->input(2)) != 0) {
    return rewriter.Decline("no plain norm between reshapes");
  }
  const Value x = norm->input(0).node().input(0);
  if (x.shape() != node.output().shape()) return rewriter.Decline("the shape changes");
  Dim width = 1;
  for (int axis = x.rank(); axis-- > 0;) {
    width = width * x.dim(axis);
    if (width == norm->input(1).shape().elements())
      return rewriter.Replace(node, LayerNormFrom(x, axis, *norm));
  }
  return rewriter.Decline("a row is not a run of axes");
}

bool FuseInstanceNorm(Node& node, Rewriter& rewriter) {
  const Value x = node.input(0);
  const Ints axes = NormalAxes(x, node.attrs().IntList("axes"));
  // Batch statistics are those of one instance that has the batch among its spatial axes.
  const bool mixes_batch = Contains(axes, 0);
  if (x.rank() < 3 || std::ssize(axes) != x.rank() - (mixes_batch ? 1 : 2))
    return rewriter.Decline("not by channel");
  int64_t channels = 1;
  while (Contains(axes, channels)) ++channels;
  if (!x.dim(channels).is_static() || x.shape().elements() == 0)
    return rewriter.Decline("the channels are open");
  const Value instances =
      mixes_batch ? Unsqueeze(MoveAxis(x, channels, 0), {0}) : MoveAxis(x, channels, 1);
  const Value norm = WithNeutralScale(op::kInstanceNorm, instances, {x.dim(channels).size()},
                                      {{"epsilon", node.attrs().Float("epsilon")}});
  return rewriter.Replace(
      node, mixes_batch ? MoveAxis(Squeeze(norm, {0}), 0, channels) : MoveAxis(norm, 1, channels));
}

// [batch, space..., channels] as [batch, space..., groups, channels / groups], standardised over
// all but the batch and the groups, perhaps scaled and shifted, and reshaped back.
bool FuseGroupNorm(Node& node, Rewriter& rewriter) {
  std::vector<const Node*> affine;
  Value value = node.input(0);
  while (affine.size() < 2 && value && (value.node().Is(op::kAdd) || value.node().Is(op::kMul))) {
    affine.insert(affine.begin(), &value.node());
    value = OnlyVariableOperand(value.node());
  }
  const Node* norm = value ? value.producer(op::kStandardize) : nullptr;
  if (norm == nullptr || !norm->input(0).node().Is(op::kReshape))
    return rewriter.Decline("no norm between reshapes");
  const Value x = norm->input(0).node().input(0);
  Ints axes = Iota(1, x.rank() - 1);
  axes.push_back(x.rank());
  if (x.shape() != node.output().shape() || x.rank() < 3 || value.rank() != x.rank() + 1 ||
      value.dim(0) != x.dim(0) || NormalAxes(value, norm->attrs().IntList("axes")) != axes ||
      !x.dim(-1).is_static() || value.dim(-2) * value.dim(-1) != x.dim(-1) ||
      x.shape().elements() == 0) {
    return rewriter.Decline("not by groups of channels");
  }
  const Attributes attributes = {{"groups", value.dim(-2).size()},
                                 {"epsilon", norm->attrs().Float("epsilon")}};
  Value result = MoveAxis(Make(op::kGroupNorm, {MoveAxis(x, -1, 1)}, attributes), 1, -1);
  for (const Node* step : affine) {
    const Tensor& operand = *step->input(step->input(0).constant() != nullptr ? 0 : 1).constant();
    const std::optional<Tensor> regrouped = RegroupOperand(operand, value.shape(), x.shape());
    if (!regrouped) return rewriter.Decline("the scale is not by channel");
    result = Binary(step->op(), result, Constant(node.module(), *regrouped));
  }
  return rewriter.Replace(node, result);
}

// Takes a scale or a shift into a layer whose operands 1 and 2 are its own.
bool FoldIntoNorm(Node& node, Rewriter& rewriter) {
  const std::optional<WithConstant> operands = SplitConstant(node);
  if (!operands || !IsPrivateTo(operands->variable, node))
    return rewriter.Decline("no layer of its own");
  const Node& norm = operands->variable.node();
  const bool is_by_channel = norm.Is(op::kInstanceNorm) || norm.Is(op::kChannelAffine);
  if ((!is_by_channel && !norm.Is(op::kLayerNorm)) || !IsFiniteConstant(operands->constant)) {
    return rewriter.Decline("no layer with a scale");
  }
  const Ints sizes = Raised(*operands->constant.constant(), node.output().rank()).dims();
  const int64_t first = is_by_channel ? 1 : norm.attrs().Int("first_axis");
  const Ints own(sizes.begin() + first, is_by_channel ? sizes.begin() + 2 : sizes.end());
  if (Product(own) != Product(sizes)) return rewriter.Decline("it varies along other axes");
  const Value operand = Reshape(operands->constant, own);
  const Value scale = node.Is(op::kMul) ? norm.input(1) * operand : norm.input(1);
  const BuildScope scope(norm);
  return rewriter.Replace(
      node, Rebuild(norm, {norm.input(0), scale, Binary(node.op(), norm.input(2), operand)}));
}

// Batch norm that no convolution has absorbed.
bool FuseChannelAffine(Node& node, Rewriter& rewriter) {
  const std::optional<WithConstant> sum = SplitConstant(node);
  const Node* product = sum ? sum->variable.producer(op::kMul) : nullptr;
  const std::optional<WithConstant> scaled =
      product != nullptr ? SplitConstant(*product) : std::nullopt;
  if (!sum || !scaled || !IsFloat32(node) || !IsPrivateTo(sum->variable, node) ||
      node.output().rank() < 4) {
    return rewriter.Decline("no scale and shift of an image");
  }
  const std::optional<Tensor> scale = PerChannel(scaled->constant, scaled->variable, 1);
  const std::optional<Tensor> shift = PerChannel(sum->constant, sum->variable, 1);
  if (!scale || !shift || scaled->constant.shape().elements() == 1 ||
      node.output().shape().elements() == 0) {
    return rewriter.Decline("not by channel");
  }
  return rewriter.Replace(
      node, Make(op::kChannelAffine, {scaled->variable, Constant(node.module(), *scale),
                                      Constant(node.module(), *shift)}));
}

}  // namespace

Rules NormRules() {
  const std::vector<const OpDef*> quotients = {&op::kMul, &op::kDiv};
  return {
      {"fuse-standardize", {&op::kMul, &op::kDiv, &op::kAdd}, FuseStandardize},
      {"fuse-rms-norm", quotients, FuseRmsNorm},
      {"fuse-l2-normalize", quotients, FuseL2Normalize},
      {"fuse-layer-norm", {&op::kStandardize}, FuseLayerNorm},
      {"fuse-instance-norm", {&op::kStandardize}, FuseInstanceNorm},
      {"fuse-group-norm", {&op::kReshape}, FuseGroupNorm},
  };
}

Rules NormWeightRules() {
  return {
      {"drop-reshapes-around-layer-norm",
       {&op::kReshape, &op::kSqueeze},
       DropReshapesAroundLayerNorm},
      {"fold-into-norm", {&op::kMul, &op::kAdd}, FoldIntoNorm},
  };
}

Rules ChannelAffineRules() { return {{"fuse-channel-affine", {&op::kAdd}, FuseChannelAffine}}; }

}  // namespace thaw
