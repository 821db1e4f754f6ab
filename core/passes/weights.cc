// Folds what stands around a convolution or a matrix product into its weights: batch norm in any
// spelling, biases, scales and padding. A large weight only records the step; see Tensor.

#include "core/ir/infer.h"
#include "core/ir/ops.h"
#include "core/passes/axis_groups.h"
#include "core/passes/matching.h"
#include "core/passes/permutation.h"
#include "core/passes/rules.h"

namespace thaw {
namespace {

// In 16 bits, a scaled weight would round or overflow where the original does not.
bool IsWide(DType dtype) { return dtype == DType::kFloat32 || dtype == DType::kFloat64; }

bool IsConv(const Node& node) { return node.Is(op::kConv) || node.Is(op::kConvTranspose); }

std::optional<Tensor::Arithmetic> Scaling(const Node& node, const WithConstant& operands) {
  if (node.Is(op::kMul)) return Tensor::Arithmetic::kMul;
  if (!node.Is(op::kDiv) || operands.constant_is_first || !IsFiniteConstant(1 / operands.constant))
    return std::nullopt;
  return Tensor::Arithmetic::kDiv;
}

// Scaling one that others share would store it twice.
const Tensor* PrivateWeights(const Node& node) {
  constexpr int64_t kSmall = 4096;
  const Value weights = node.input(1);
  const Tensor* tensor = weights.constant();
  return tensor != nullptr && IsWide(weights.dtype()) &&
                 (weights.HasOneUse() || tensor->size() <= kSmall)
             ? tensor
             : nullptr;
}

// Scales a convolution's weights by channel: along axis 0, or along axis 1 within each group.
Tensor ScaleWeights(const Node& conv, bool is_first_axis, Tensor::Arithmetic scaling,
                    const Tensor& scale) {
  const Tensor& weights = *conv.input(1).constant();
  const int64_t groups = is_first_axis ? 1 : conv.attrs().Int("groups");
  Ints grouped = weights.dims();
  grouped[0] /= groups;
  grouped.insert(grouped.begin(), groups);
  Ints scale_dims(grouped.size(), 1);
  scale_dims[0] = groups;
  scale_dims[is_first_axis ? 1 : 2] = scale.size() / groups;
  return weights.Reshaped(grouped)
      .Combined(scaling, scale.Reshaped(scale_dims))
      .Reshaped(weights.dims());
}

// New weights that keep the name of the old, for refusals and for the file.
Value InPlaceOf(Value old, const Tensor& weights) {
  const BuildScope scope(old.node());
  return Constant(old.module(), weights);
}

Value RebuildAs(const Node& node, const Values& inputs) {
  const BuildScope scope(node);
  return Rebuild(node, inputs)[0];
}

bool FoldScaleIntoConv(Node& node, Rewriter& rewriter) {
  const std::optional<WithConstant> operands = SplitConstant(node);
  if (!operands || !IsConv(operands->variable.node()) || !IsPrivateTo(operands->variable, node)) {
    return rewriter.Decline("no convolution of its own");
  }
  const Node& conv = operands->variable.node();
  const std::optional<Tensor> scale = PerChannel(operands->constant, operands->variable, 1);
  const std::optional<Tensor::Arithmetic> scaling = Scaling(node, *operands);
  if (PrivateWeights(conv) == nullptr || !scale || !scaling)
    return rewriter.Decline("no scale by channel");
  Values inputs = conv.inputs();
  inputs[1] = InPlaceOf(inputs[1], ScaleWeights(conv, conv.Is(op::kConv), *scaling, *scale));
  if (inputs.size() == 3) inputs[2] = Binary(node.op(), inputs[2], Constant(node.module(), *scale));
  return rewriter.Replace(node, RebuildAs(conv, inputs));
}

bool FoldBiasIntoConv(Node& node, Rewriter& rewriter) {
  const std::optional<WithConstant> operands = SplitConstant(node);
  if (!operands || !IsConv(operands->variable.node()) || !IsPrivateTo(operands->variable, node)) {
    return rewriter.Decline("no convolution of its own");
  }
  const Node& conv = operands->variable.node();
  const DType dtype = node.output().dtype();
  const bool has_bias = conv.input_count() == 3;
  if (!IsFloat(dtype) || (has_bias && !IsWide(dtype)) ||
      (node.Is(op::kSub) && operands->constant_is_first)) {
    return rewriter.Decline("no bias");
  }
  const std::optional<Tensor> shift = PerChannel(operands->constant, operands->variable, 1);
  if (!shift) return rewriter.Decline("no bias by channel");
  const Value added = Constant(node.module(), *shift);
  const Value bias =
      has_bias ? Binary(node.op(), conv.input(2), added) : (node.Is(op::kSub) ? -added : added);
  return rewriter.Replace(node, RebuildAs(conv, {conv.input(0), conv.input(1), bias}));
}

// Conv(x * scale). Padding stays zero under a scale, as it would not under a shift.
bool FoldInputScaleIntoConv(Node& node, Rewriter& rewriter) {
  const Node& scaler = node.input(0).node();
  if ((!scaler.Is(op::kMul) && !scaler.Is(op::kDiv)) || !IsPrivateTo(node.input(0), node) ||
      PrivateWeights(node) == nullptr) {
    return rewriter.Decline("no scale of its own");
  }
  const std::optional<WithConstant> operands = SplitConstant(scaler);
  if (!operands) return rewriter.Decline("no constant scale");
  const std::optional<Tensor> scale = PerChannel(operands->constant, operands->variable, 1);
  const std::optional<Tensor::Arithmetic> scaling = Scaling(scaler, *operands);
  if (!scale || !scaling) return rewriter.Decline("no scale by channel");
  Values inputs = node.inputs();
  inputs[0] = operands->variable;
  inputs[1] = InPlaceOf(inputs[1], ScaleWeights(node, !node.Is(op::kConv), *scaling, *scale));
  return rewriter.Replace(node, Rebuild(node, inputs));
}

bool FoldPadIntoConv(Node& node, Rewriter& rewriter) {
  const Node* transpose = node.input(0).producer(op::kTranspose);
  const Node* pad = (transpose != nullptr ? transpose->input(0) : node.input(0)).producer(op::kPad);
  Window window = WindowOf(node);
  if (pad == nullptr || window.same || pad->attrs().String("mode") != "constant" ||
      UniformValue(pad->input(3)) != 0) {
    return rewriter.Decline("no padding with zeros");
  }
  const std::optional<Ints> before = ConstantInts(pad->input(1));
  const std::optional<Ints> after = ConstantInts(pad->input(2));
  if (!before || !after) return rewriter.Decline("the padding is computed");
  Value x = pad->input(0);
  Ints axes = NormalAxes(pad->output(), pad->attrs().IntList("axes"));
  if (transpose != nullptr) {
    axes = Permuted(Inverse(PermOf(*transpose)), axes);
    x = Transpose(x, PermOf(*transpose));
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    if ((*before)[i] == 0 && (*after)[i] == 0) continue;
    if (axes[i] < 2) return rewriter.Decline("it pads the batch or the channels");
    window.before[axes[i] - 2] += (*before)[i];
    window.after[axes[i] - 2] += (*after)[i];
  }
  const Value bias = node.input_count() == 3 ? node.input(2) : Value();
  return rewriter.Replace(node, Conv(x, node.input(1), bias, window, node.attrs().Int("groups")));
}

// A product with constant weights, and perhaps a constant bias after it, all used once.
struct Dense {
  const Node* product;
  Value bias;
};

std::optional<Dense> AsDense(Value value, const Node& user) {
  Value bias;
  const Node* consumer = &user;
  if (value.node().Is(op::kAdd) && IsPrivateTo(value, user)) {
    const std::optional<WithConstant> operands = SplitConstant(value.node());
    if (!operands) return std::nullopt;
    consumer = &value.node();
    bias = operands->constant;
    value = operands->variable;
  }
  const Node* product = value.producer(op::kMatMul);
  if (product == nullptr || !IsPrivateTo(value, *consumer) || !IsWide(value.dtype()))
    return std::nullopt;
  return Dense{product, bias};
}

bool FoldScaleIntoMatMul(Node& node, Rewriter& rewriter) {
  const std::optional<WithConstant> operands = SplitConstant(node);
  const std::optional<Dense> dense = operands ? AsDense(operands->variable, node) : std::nullopt;
  const Tensor* weights = dense ? PrivateWeights(*dense->product) : nullptr;
  if (!operands || !dense || weights == nullptr) return rewriter.Decline("no product of its own");
  const std::optional<Tensor> scale = PerChannel(operands->constant, operands->variable, -1);
  const std::optional<Tensor::Arithmetic> scaling = Scaling(node, *operands);
  if (!scale || !scaling) return rewriter.Decline("no scale by column");
  const Tensor columns =
      dense->product->attrs().Bool("transpose_b") ? scale->Reshaped({scale->size(), 1}) : *scale;
  const Value product = RebuildAs(
      *dense->product, {dense->product->input(0),
                        InPlaceOf(dense->product->input(1), weights->Combined(*scaling, columns))});
  if (!dense->bias) return rewriter.Replace(node, product);
  return rewriter.Replace(
      node, product + Binary(node.op(), dense->bias, Constant(node.module(), *scale)));
}

bool FoldBiasIntoMatMul(Node& node, Rewriter& rewriter) {
  const std::optional<WithConstant> operands = SplitConstant(node);
  const std::optional<Dense> dense = operands ? AsDense(operands->variable, node) : std::nullopt;
  if (!operands || !dense || (node.Is(op::kSub) ? operands->constant_is_first : !dense->bias)) {
    return rewriter.Decline("no second bias");
  }
  const std::optional<Tensor> shift = PerChannel(operands->constant, operands->variable, -1);
  if (!shift) return rewriter.Decline("no bias by column");
  const Value added = Constant(node.module(), *shift);
  return rewriter.Replace(node, dense->product->output() +
                                    (dense->bias ? Binary(node.op(), dense->bias, added) : -added));
}

}  // namespace

Rules WeightRules() {
  return {
      {"fold-scale-into-conv", {&op::kMul, &op::kDiv}, FoldScaleIntoConv},
      {"fold-bias-into-conv", {&op::kAdd, &op::kSub}, FoldBiasIntoConv},
      {"fold-input-scale-into-conv", {&op::kConv, &op::kConvTranspose}, FoldInputScaleIntoConv},
      {"fold-pad-into-conv", {&op::kConv}, FoldPadIntoConv},
      {"fold-scale-into-matmul", {&op::kMul, &op::kDiv}, FoldScaleIntoMatMul},
      {"fold-bias-into-matmul", {&op::kAdd, &op::kSub}, FoldBiasIntoMatMul},
  };
}

}  // namespace thaw
