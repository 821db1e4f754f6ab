// LSTM and GRU with their usual activations. Every other recurrent layer stays a loop.
#include "core/ir/ops/recurrent.h"

#include <algorithm>

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/passes/loop_parts.h"
#include "core/targets/mslite/emitter.h"

namespace thaw::mslite {
namespace {

// An input that takes a sigmoid to 0 or 1, whatever else is added to it.
constexpr double kSaturating = 1e6;

// The kernels step through their weights wrongly unless the number of units is a multiple of this.
constexpr int64_t kUnitAlignment = 16;

bool HasKernel(const RecurrentLayer& layer) {
  for (const Value weights : {layer.weights, layer.recurrent_weights, layer.bias}) {
    if (weights && weights.constant() == nullptr) return false;
  }
  for (size_t i = 0; i < layer.activations.size(); ++i) {
    if (layer.activations[i].name != (i == 0 ? "Sigmoid" : "Tanh")) return false;
  }
  return !layer.peepholes && !layer.linear_before_reset;
}

// A constant whose `axis` is blocks of `units`, with `more` zeros after each block.
Value Widened(Value weights, int axis, int64_t units, int64_t more) {
  const Tensor& tensor = *weights.constant();
  Ints dims = tensor.dims();
  const int64_t blocks = dims[axis] / units;
  const int64_t outer = Product({dims.begin(), dims.begin() + axis}) * blocks;
  const int64_t inner = Product({dims.begin() + axis + 1, dims.end()});
  const Tensors parts = {tensor.Reshaped({outer, units, inner}),
                         Tensor::Zeros(tensor.dtype(), {outer, more, inner})};
  dims[axis] = blocks * (units + more);
  return Constant(weights.module(), Tensor::Concat(parts, 1).Reshaped(dims));
}

Values EmitAligned(const Node& node, Emitter& ms, const RecurrentLayer& layer) {
  const int64_t directions = layer.weights.dim(0).size();
  const int64_t rows = layer.weights.dim(1).size();
  const int64_t units = layer.recurrent_weights.dim(2).size();
  const bool is_reverse = layer.direction == Direction::kReverse;
  const Value zero = ScalarLike(layer.x, 0);
  const auto state = [&](Value given) {
    return given ? given : Expand(zero, {directions, DimOf(layer.x, 1), units});
  };
  const Value no_bias =
      Constant(node.module(), Tensor::Zeros(zero.dtype(), {directions, 2 * rows}));
  Values inputs = {is_reverse ? Reverse(layer.x, {0}) : layer.x, layer.weights,
                   layer.recurrent_weights, layer.bias ? layer.bias : no_bias,
                   state(layer.initial_state)};
  Types types = ms.result_types();
  for (Type& type : types) type.shape[-1] = units;
  Values results;
  if (node.Is(op::kGru)) {
    results = ms.EmitAll("GRU", inputs, {{"bidirectional", directions == 2}}, types);
  } else {
    inputs.push_back(state(layer.initial_cell));
    results = ms.EmitAll("LSTM", inputs,
                         {{"bidirectional", directions == 2},
                          {"has_bias", true},
                          {"input_size", layer.weights.dim(2).size()},
                          {"hidden_size", units},
                          {"num_layers", 1},
                          {"num_directions", directions}},
                         types);
  }
  if (is_reverse) results[0] = Reverse(results[0], {0});
  return results;
}

// Further units without weights stay 0, and are cut off again.
Values EmitLayer(const Node& node, Emitter& ms, RecurrentLayer layer) {
  const int64_t units = layer.recurrent_weights.dim(2).size();
  const int64_t more = -units & (kUnitAlignment - 1);
  if (more == 0) return EmitAligned(node, ms, layer);
  layer.recurrent_weights = Widened(layer.recurrent_weights, 2, units, more);
  for (Value* weights : {&layer.weights, &layer.recurrent_weights, &layer.bias}) {
    if (*weights) *weights = Widened(*weights, 1, units, more);
  }
  for (Value* state : {&layer.initial_state, &layer.initial_cell}) {
    if (*state) *state = IsZeros(*state) ? Value() : Pad(*state, {0}, {more}, {2});
  }
  Values results = EmitAligned(node, ms, layer);
  for (Value& result : results) result = SliceAxis(result, -1, 0, units);
  return results;
}

// The kernel takes no lengths. One more feature marks the steps past a sequence's end, and its
// weights shut the input and output gates and open the forget gate: the cell stays, and h is 0.
Values EmitWithLengths(const Node& node, Emitter& ms, RecurrentLayer layer) {
  const Value zero = ScalarLike(layer.x, 0);
  const int64_t directions = layer.weights.dim(0).size();
  const int64_t units = layer.recurrent_weights.dim(2).size();
  const Value times = Unsqueeze(Cast(Range(0, DimOf(layer.x, 0)), DType::kInt32), {1, 2});
  const Value lengths = Unsqueeze(layer.lengths, {1});
  const Value is_past = LessEqual(lengths, times);
  const std::vector<double> by_gate = {-kSaturating, -kSaturating, kSaturating, 0};
  const Tensor marks = Tensor::FromDoubles(zero.dtype(), {4, 1}, by_gate)
                           .BroadcastTo({directions, 4, units})
                           .Reshaped({directions, 4 * units, 1});
  layer.weights =
      Constant(node.module(), Tensor::Concat(Tensors{*layer.weights.constant(), marks}, 2));
  layer.x = Concat({Select(is_past, zero, layer.x), Cast(is_past, zero.dtype())}, 2);
  Values results = EmitLayer(node, ms, layer);
  if (layer.direction == Direction::kReverse) return results;

  // Going forwards, the last state is the output of the last step within the sequence.
  const Value is_last = Cast(Equal(lengths - 1, times), zero.dtype());
  Value last = ReduceSum(SliceAxis(results[0], 1, 0, 1) * Unsqueeze(is_last, {1}), {0});
  if (layer.initial_state) {
    last = Select(Equal(lengths, 0), SliceAxis(layer.initial_state, 0, 0, 1), last);
  }
  results[1] = directions == 1 ? last : Concat({last, SliceAxis(results[1], 0, 1, 2)}, 0);
  return results;
}

Values LowerLstm(const Node& node, Emitter& ms) {
  const RecurrentLayer layer = RecurrentLayerOf(node);
  if (!HasKernel(layer)) return {};
  if (!layer.lengths) return EmitLayer(node, ms, layer);
  // Going backwards, the steps past the end come first, and would clear the first state.
  const bool starts_from_zeros = !layer.initial_state || IsZeros(layer.initial_state);
  if (layer.direction != Direction::kForward && !starts_from_zeros) return {};
  return EmitWithLengths(node, ms, layer);
}

Values LowerGru(const Node& node, Emitter& ms) {
  const RecurrentLayer layer = RecurrentLayerOf(node);
  // The kernel frees the model's own weights when a batch of one becomes a larger one.
  const bool keeps_batch = node.output(1).dim(1).is_static();
  return HasKernel(layer) && keeps_batch && !layer.lengths ? EmitLayer(node, ms, layer) : Values();
}

constexpr Lowering kTable[] = {
    {.op = &op::kLstm, .lower = LowerLstm, .types = kF32, .before_layout = true},
    {.op = &op::kGru, .lower = LowerGru, .types = kF32, .before_layout = true},
};

}  // namespace

Lowerings RecurrentLowerings() { return kTable; }

}  // namespace thaw::mslite
