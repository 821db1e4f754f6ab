// The block and cuDNN recurrent ops.
#include "core/ir/ops/recurrent.h"

#include "core/base/text.h"
#include "core/tf_parser/image_layout.h"

namespace thaw::tf {
namespace {

Values SplitEvenly(Value x, int parts) { return Split(x, Values(parts, DimOf(x, 1) / parts), 1); }

// The weights and settings of LSTMBlockCell and BlockLSTM.
class BlockLstmCell {
 public:
  // The outputs of these ops, in their order.
  enum Output : uint8_t { kInput, kCell, kForget, kOutput, kCandidate, kSquashed, kState, kCount };

  // The weights are the inputs from `first` on.
  BlockLstmCell(const OpContext& op, int first)
      : weights_(op.Input(first, 2)), bias_(op.Input(first + 4, 1)) {
    if (op.Bool("use_peephole", false)) {
      for (int i = 1; i <= 3; ++i) peepholes_.push_back(op.Input(first + i, 1));
    }
    const bool is_v2 = op.op() == "BlockLSTMV2";
    forget_gate_ = is_v2 ? 1 : 2;
    candidate_gate_ = is_v2 ? 2 : 1;
    forget_bias_ = is_v2 ? 0 : op.Float("forget_bias", 1);
    clip_ = op.Float("cell_clip", is_v2 ? 0 : 3);
  }

  Values Step(Value x, Value old_cell, Value old_state) const {
    const Values gates = SplitEvenly(MatMul(Concat({x, old_state}, 1), weights_) + bias_, 4);
    const auto gate = [&](Value sum, int peephole, Value cell) {
      return Sigmoid(peepholes_.empty() ? sum : sum + cell * peepholes_[peephole]);
    };
    const Value input = gate(gates[0], 0, old_cell);
    const Value forget = gate(gates[forget_gate_] + forget_bias_, 1, old_cell);
    const Value candidate = Tanh(gates[candidate_gate_]);
    Value cell = forget * old_cell + input * candidate;
    if (clip_ > 0) cell = Clip(cell, -clip_, clip_);
    const Value output = gate(gates[3], 2, cell);
    const Value squashed = Tanh(cell);
    return {input, cell, forget, output, candidate, squashed, output * squashed};
  }

  // The core op cannot clip its cell.
  bool FitsLstm() const { return clip_ <= 0 && weights_.dim(1).is_static(); }

  RecurrentLayer AsLayer(Value x, Value cell, Value state) const {
    const int64_t units = weights_.dim(1).size() / 4;
    const Ints order = {0, 3, forget_gate_, candidate_gate_};
    const Value weights = Unsqueeze(Transpose(ReorderGates(weights_, 1, order), {1, 0}), {0});
    // The forget bias goes among the recurrent biases, which are otherwise zero.
    const Value forget_bias =
        Pad(Expand(ScalarLike(x, forget_bias_), {units}), {2 * units}, {units}, {0});
    RecurrentLayer layer{
        .x = x,
        .weights = SliceAxis(weights, 2, 0, -units),
        .recurrent_weights = Reshape(SliceAxis(weights, 2, -units, kToEnd), {1, 4 * units, units}),
        .bias = Unsqueeze(Concat({ReorderGates(bias_, 0, order), forget_bias}, 0), {0}),
        .initial_state = Unsqueeze(state, {0}),
        .initial_cell = Unsqueeze(cell, {0})};
    if (!peepholes_.empty()) {
      layer.peepholes = Unsqueeze(Concat({peepholes_[0], peepholes_[2], peepholes_[1]}, 0), {0});
    }
    return layer;
  }

 private:
  Value weights_;
  Value bias_;
  Values peepholes_;  // Of the input, forget and output gates.
  int forget_gate_;
  int candidate_gate_;
  double forget_bias_;
  double clip_;
};

Values LstmBlockCell(OpContext& op) {
  return BlockLstmCell(op, 3).Step(op.Input(0, 2), op.Input(1, 2), op.Input(2, 2));
}

// Every output has a value for each step, and zeros from step `seq_len_max` on.
Values BlockLstm(OpContext& op) {
  using enum BlockLstmCell::Output;
  const BlockLstmCell cell(op, 4);
  const Value steps = op.Input(0, 0);
  const Value x = op.Input(1, 3);
  const Value first_cell = op.Input(2, 2);
  const Value first_state = op.Input(3, 2);
  const Values looped =
      While(steps, Value(), {first_cell, first_state}, [&](Value trip, const Values& carried) {
        const Values outputs = cell.Step(Gather(x, trip), carried[0], carried[1]);
        return Trip{.carried = {outputs[kCell], outputs[kState]}, .scanned = outputs};
      });
  Values outputs(looped.begin() + 2, looped.end());
  for (Value& output : outputs) output = Reshape(output, {steps, ShapeOf(first_state)});

  if (cell.FitsLstm()) {
    // The loop is dropped unless something needs more than the states and the last cell.
    const Values results =
        Recurrent(op::kLstm, cell.AsLayer(SliceAxis(x, 0, 0, steps), first_cell, first_state));
    outputs[kState] = Squeeze(results[0], {1});
    if (UniformValue(steps) > 0) {
      outputs[kCell] = Concat({SliceAxis(outputs[kCell], 0, 0, -1), results[2]}, 0);
    }
  }
  const Value unused_steps = DimOf(x, 0) - steps;
  for (Value& output : outputs) {
    if (UniformValue(unused_steps) != 0) output = Pad(output, {0}, {unused_steps}, {0});
  }
  return outputs;
}

Values GruBlockCell(OpContext& op) {
  const Value x = op.Input(0, 2);
  const Value state = op.Input(1, 2);
  const Values gates =
      SplitEvenly(Sigmoid(MatMul(Concat({x, state}, 1), op.Input(2, 2)) + op.Input(4, 1)), 2);
  const Value reset = gates[0];
  const Value update = gates[1];
  const Value candidate =
      Tanh(MatMul(Concat({x, reset * state}, 1), op.Input(3, 2)) + op.Input(5, 1));
  return {reset, update, candidate, update * state + (1 - update) * candidate};
}

struct CudnnMode {
  const OpDef* op;
  Ints gate_order;  // Where cuDNN has each of the core op's gates.
  std::vector<Activation> activations;
};

CudnnMode CudnnModeOf(const OpContext& op) {
  const std::string_view mode = op.String("rnn_mode", "lstm");
  if (mode == "lstm") return {.op = &op::kLstm, .gate_order = {0, 3, 1, 2}};
  if (mode == "gru") return {.op = &op::kGru, .gate_order = {1, 0, 2}};
  op.Require(mode == "rnn_tanh" || mode == "rnn_relu", Cat("has the unknown mode '", mode, "'"));
  return {
      .op = &op::kRnn, .gate_order = {0}, .activations = {{mode == "rnn_tanh" ? "Tanh" : "Relu"}}};
}

// cuDNN's buffer of parameters: W and R of each layer and direction in turn, and then the biases of
// those in the same order.
class CudnnParameters {
 public:
  CudnnParameters(Value buffer, const Ints& gate_order, int64_t units, int64_t cells)
      : buffer_(buffer),
        gate_order_(gate_order),
        rows_(Product({units, std::ssize(gate_order)})),
        next_weights_(Scalar(buffer.module(), DType::kInt64, 0)),
        next_bias_(DimOf(buffer, 0) - Product({2, cells, rows_})) {}

  Value NextWeights(Value columns) {
    return ReorderGates(Reshape(Take(next_weights_, columns * rows_), {rows_, columns}), 0,
                        gate_order_);
  }
  Value NextBias() {
    return ReorderGates(Reshape(Take(next_bias_, rows_), {rows_}), 0, gate_order_);
  }

 private:
  Value Take(Value& position, const Operand& count) const {
    const Value start = position;
    position = position + count;
    return SliceAxis(buffer_, 0, start, position);
  }

  Value buffer_;
  Ints gate_order_;
  int64_t rows_;
  Value next_weights_;
  Value next_bias_;
};

Values CudnnRnn(OpContext& op) {
  const CudnnMode mode = CudnnModeOf(op);
  const bool has_cell = mode.op == &op::kLstm;
  const auto time_major = [&](Value x) {
    return op.Bool("time_major", true) ? x : Transpose(x, {1, 0, 2});
  };
  Value x = time_major(op.Input(0, 3));
  const Value states = time_major(op.Input(1, 3));
  const int64_t directions = op.String("direction", "unidirectional") == "bidirectional" ? 2 : 1;
  const int64_t cells = StaticSize(states, 0, "the number of layers");
  const int64_t units = StaticSize(states, 2, "the number of units");
  op.Require(cells > 0 && cells % directions == 0, "needs a state for each layer and direction");
  const std::string_view input_mode = op.String("input_mode", "linear_input");
  op.Require(input_mode == "linear_input" ||
                 (input_mode == "auto_select" && StaticSize(x, 2, "the input's size") != units),
             "skips the input's weights");
  op.Require(op.Int("num_proj", 0) == 0, "projects its state");
  op.Require(cells == directions || op.Float("dropout", 0) == 0 || !op.Bool("is_training", true),
             "applies dropout between its layers", "export the model for inference");

  CudnnParameters parameters(op.Input(3, 1), mode.gate_order, units, cells);
  Values last_states;
  Values last_cells;
  for (int64_t first = 0; first < cells; first += directions) {
    Values weights;
    Values recurrent_weights;
    Values biases;
    for (int64_t direction = 0; direction < directions; ++direction) {
      weights.push_back(parameters.NextWeights(DimOf(x, 2)));
      recurrent_weights.push_back(parameters.NextWeights(DimOf(states, 2)));
      biases.push_back(Concat({parameters.NextBias(), parameters.NextBias()}, 0));
    }
    const auto own = [&](Value all) { return SliceAxis(all, 0, first, first + directions); };
    const Values results = Recurrent(
        *mode.op, {.x = x,
                   .weights = Stack(weights, 0),
                   .recurrent_weights = Stack(recurrent_weights, 0),
                   .bias = Stack(biases, 0),
                   .lengths = op.input_count() > 4 ? op.Input(4, 1) : Value(),
                   .initial_state = own(states),
                   .initial_cell = has_cell ? own(time_major(op.Input(2, 3))) : Value(),
                   .direction = directions == 2 ? Direction::kBidirectional : Direction::kForward,
                   .activations = mode.activations,
                   .linear_before_reset = mode.op == &op::kGru});
    x = directions == 1
            ? Squeeze(results[0], {1})
            : Reshape(Transpose(results[0], {0, 2, 1, 3}), {ShapeOf(x, 0, 2), 2 * units});
    last_states.push_back(results[1]);
    if (has_cell) last_cells.push_back(results[2]);
  }
  return {time_major(x), time_major(Concat(last_states, 0)),
          has_cell ? time_major(Concat(last_cells, 0)) : Value()};
}

// The weights and biases come in the buffer's own order.
Values CudnnCanonicalToParams(OpContext& op) {
  Values parts = op.Inputs(3);
  for (Value& part : parts) part = Flatten(part);
  return {Concat(parts, 0)};
}

constexpr std::string_view kLstmOutputs = "i cs f o ci co h";
constexpr std::string_view kCudnnLimits =
    "The numbers of layers and units must be known. Projections, skipped input weights, dropout in "
    "training and the reserved spaces are refused.";

constexpr Translator kTranslators[] = {
    {.ops = "LSTMBlockCell", .translate = LstmBlockCell, .outputs = kLstmOutputs},
    {.ops = "BlockLSTM BlockLSTMV2", .translate = BlockLstm, .outputs = kLstmOutputs},
    {.ops = "GRUBlockCell", .translate = GruBlockCell, .outputs = "r u c h"},
    {.ops = "CudnnRNN",
     .translate = CudnnRnn,
     .outputs = "output output_h output_c reserve_space",
     .limits = kCudnnLimits},
    {.ops = "CudnnRNNV2 CudnnRNNV3",
     .translate = CudnnRnn,
     .outputs = "output output_h output_c reserve_space host_reserved",
     .limits = kCudnnLimits},
    {.ops = "CudnnRNNCanonicalToParams", .translate = CudnnCanonicalToParams},
};

}  // namespace

Translators RecurrentTranslators() { return kTranslators; }

}  // namespace thaw::tf
