// Recurrent layers.
#include "core/ir/ops/recurrent.h"

#include "core/ir/ops.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

// Null in place of zeros, which is what an input that is left out means.
Value UnlessZero(Value operand) {
  if (!operand) return operand;
  Value source = operand;
  while (source.producer(op::kExpand) != nullptr || source.producer(op::kUnsqueeze) != nullptr) {
    source = source.node().input(0);
  }
  return UniformValue(source) == 0 ? Value() : operand;
}

Attributes AttributesOf(const Node& node, const RecurrentLayer& layer) {
  std::vector<std::string> names;
  std::vector<double> alphas;
  std::vector<double> betas;
  for (int64_t direction = 0; direction < node.output(1).dim(0).size(); ++direction) {
    for (const Activation& f : layer.activations) {
      names.push_back(f.name);
      // The lists have entries only for the functions that take them, but the runtime's RNN reads
      // one of each for each direction.
      const bool takes_beta = node.Is(op::kRnn) || f.name == "Affine" || f.name == "HardSigmoid";
      if (takes_beta) betas.push_back(f.beta);
      if (takes_beta || f.name == "LeakyRelu" || f.name == "Elu") alphas.push_back(f.alpha);
    }
  }
  Attributes attributes = {{"hidden_size", layer.recurrent_weights.dim(2).size()},
                           {"direction", ToString(layer.direction)},
                           {"activations", names}};
  if (!alphas.empty()) attributes = attributes.With({"activation_alpha", alphas});
  if (!betas.empty()) attributes = attributes.With({"activation_beta", betas});
  if (layer.linear_before_reset) attributes = attributes.With({"linear_before_reset", true});
  return attributes;
}

Values EmitLayer(const Node& node, const RecurrentLayer& layer, Emitter& onnx) {
  const Values initial = {UnlessZero(layer.initial_state), UnlessZero(layer.initial_cell)};
  Values inputs = {
      layer.x,    layer.weights, layer.recurrent_weights, UnlessZero(layer.bias), layer.lengths,
      initial[0], initial[1],    layer.peepholes};
  while (!inputs.back()) inputs.pop_back();
  const std::string_view op_type = node.Is(op::kLstm) ? "LSTM" : node.Is(op::kGru) ? "GRU" : "RNN";
  Values results = onnx.As(op_type, inputs, AttributesOf(node, layer));

  // For an empty sequence the runtime gives zeros, rather than the state that it was given.
  for (int i = 1; i < node.output_count(); ++i) {
    if (!layer.lengths || !initial[i - 1]) continue;
    results[i] = Select(Unsqueeze(Equal(layer.lengths, 0), {1}), initial[i - 1], results[i]);
  }
  return results;
}

// The results for an x without steps or without sequences.
Values EmptyResults(const Node& node, const RecurrentLayer& layer) {
  const Shape& shape = node.output().shape();
  // Where one of the two sizes is known not to be 0, the other is.
  const auto size = [&](int axis) -> Operand {
    const Dim other = shape[axis == 0 ? 2 : 0];
    return other.is_static() && other != 0 ? Operand(0) : DimOf(layer.x, axis);
  };
  const Value zero = ScalarLike(layer.x, 0);
  const Operand batch = size(1);
  Values results = {Expand(zero, {size(0), shape[1].size(), batch, shape[3].size()})};
  for (const Value initial : {layer.initial_state, layer.initial_cell}) {
    results.push_back(initial ? initial : Expand(zero, {shape[1].size(), batch, shape[3].size()}));
  }
  results.resize(node.output_count());
  return results;
}

// On an empty x the runtime's kernels abort the process, or forget the initial state.
Values LowerRecurrent(const Node& node, Emitter& onnx) {
  const RecurrentLayer layer = RecurrentLayerOf(node);
  // The Softplus of the runtime's LSTM and GRU overflows from 89 on.
  for (const Activation& f : layer.activations) {
    if (f.name == "Softplus" && !node.Is(op::kRnn)) return node.op().decompose(node);
  }
  const Shape x = Unify(layer.x.shape(), Dims{Dim(), Dim(), layer.weights.dim(2)});
  const auto without_kernel = [&] {
    return x[2].is_static() && x[2] != 0 ? EmptyResults(node, layer) : node.op().decompose(node);
  };
  if (Contains(x.sizes(), 0)) return without_kernel();
  if (x.is_static()) return EmitLayer(node, layer, onnx);

  // The If passes a value that both branches give around itself.
  const auto only_used = [&](Values results) {
    for (int i = 0; i < node.output_count(); ++i) {
      if (node.output(i).uses().empty()) results[i] = layer.x;
    }
    return results;
  };
  const Value elements = onnx.Emit("Size", {layer.x}, {}, {DType::kInt64, Shape::Scalar()});
  Values results = If(
      Cast(elements, DType::kBool), [&] { return only_used(EmitLayer(node, layer, onnx)); },
      [&] { return only_used(without_kernel()); });
  for (int i = 0; i < node.output_count(); ++i) {
    if (results[i] != layer.x) results[i].Refine(node.output(i).type());
  }
  return results;
}

constexpr Lowering kTable[] = {
    {.op = &op::kLstm, .lower = LowerRecurrent, .types = kF32},
    {.op = &op::kGru, .lower = LowerRecurrent, .types = kF32},
    {.op = &op::kRnn, .lower = LowerRecurrent, .types = kF32},
};

}  // namespace

Lowerings RecurrentLowerings() { return kTable; }

}  // namespace thaw::onnx
