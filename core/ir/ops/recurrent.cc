#include "core/ir/ops/recurrent.h"

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/ir/infer.h"
#include "core/ir/ops.h"

namespace thaw {
namespace {

// Those that are present follow R in this order, and attribute "operands" names them.
struct OptionalOperand {
  std::string_view name;
  Value RecurrentLayer::* member;
};
constexpr OptionalOperand kOptionalOperands[] = {
    {"bias", &RecurrentLayer::bias},
    {"lengths", &RecurrentLayer::lengths},
    {"initial_state", &RecurrentLayer::initial_state},
    {"initial_cell", &RecurrentLayer::initial_cell},
    {"peepholes", &RecurrentLayer::peepholes},
};

int64_t GateCount(const OpDef& op) {
  if (&op == &op::kLstm) return 4;
  return &op == &op::kGru ? 3 : 1;
}

std::vector<Activation> UsualActivations(const OpDef& op) {
  if (&op == &op::kLstm) return {{"Sigmoid"}, {"Tanh"}, {"Tanh"}};
  if (&op == &op::kGru) return {{"Sigmoid"}, {"Tanh"}};
  return {{"Tanh"}};
}

int64_t DirectionCount(const RecurrentLayer& layer) {
  return layer.direction == Direction::kBidirectional ? 2 : 1;
}

Types InferRecurrent(const Node& node) {
  const RecurrentLayer layer = RecurrentLayerOf(node);
  const DType dtype = layer.x.dtype();
  Expect(node, IsFloat(dtype), "needs floats");
  Expect(node, layer.activations.size() == UsualActivations(node.op()).size(),
         "has the wrong number of activations");
  Expect(node, node.Is(op::kLstm) || (!layer.initial_cell && !layer.peepholes), "has no cell");
  const Shape x = Unify(layer.x.shape(), Shape::OfRank(3));
  const Dim units = layer.recurrent_weights.dim(2);
  Expect(node, units.is_static() && units.size() > 0, "needs a known number of units");
  const Dim directions = DirectionCount(layer);
  const Dim rows = units * GateCount(node.op());
  const Shape state({directions, x[1], units});
  const auto check = [&](Value operand, DType type, const Shape& shape) {
    if (!operand) return;
    Expect(node, operand.dtype() == type, "has an operand of the wrong element type");
    Unify(operand.shape(), shape);
  };
  check(layer.weights, dtype, Shape({directions, rows, x[2]}));
  check(layer.recurrent_weights, dtype, Shape({directions, rows, units}));
  check(layer.bias, dtype, Dims{directions, rows * 2});
  check(layer.lengths, DType::kInt32, Dims{x[1]});
  check(layer.initial_state, dtype, state);
  check(layer.initial_cell, dtype, state);
  check(layer.peepholes, dtype, Dims{directions, units * 3});
  Types types = OneResult(dtype, Shape({x[0], directions, x[1], units}));
  types.resize(node.Is(op::kLstm) ? 3 : 2, Type{.dtype = dtype, .shape = state});
  return types;
}

Value Activate(const Activation& f, Value x) {
  if (f.name == "Sigmoid") return Sigmoid(x);
  if (f.name == "Tanh") return Tanh(x);
  if (f.name == "Relu") return Relu(x);
  if (f.name == "Softsign") return x / (Abs(x) + 1);
  if (f.name == "Softplus") return Softplus(x);
  if (f.name == "Affine") return x * f.alpha + f.beta;
  if (f.name == "HardSigmoid") return Clip(x * f.alpha + f.beta, 0, 1);
  if (f.name == "LeakyRelu") return Select(Greater(x, 0), x, x * f.alpha);
  if (f.name == "Elu") return Select(Greater(x, 0), x, (Exp(x) - 1) * f.alpha);
  Refuse(Code::kUnsupportedForm, Cat("unknown activation '", f.name, "'"));
}

// One direction of a layer, as a loop over its steps.
class Pass {
 public:
  Pass(const OpDef& op, const RecurrentLayer& layer, int64_t index)
      : op_(op),
        layer_(layer),
        index_(index),
        units_(layer.recurrent_weights.dim(2).size()),
        rows_(units_ * GateCount(op)),
        recurrent_weights_(At(layer.recurrent_weights, index)),
        bias_(Own(layer.bias, {2 * rows_})),
        recurrent_bias_(SliceAxis(bias_, 0, rows_, kToEnd)),
        peepholes_(layer.peepholes ? At(layer.peepholes, index) : Value()) {}

  // The op's results, without their axis of directions.
  Values Run() const {
    const bool reverse = layer_.direction == Direction::kReverse || index_ == 1;
    const Value steps = DimOf(layer_.x, 0);
    const Value batch = DimOf(layer_.x, 1);
    const Value inputs =
        MatMul(layer_.x, At(layer_.weights, index_), false, true) + SliceAxis(bias_, 0, 0, rows_);
    Values initial = {Own(layer_.initial_state, {batch, units_})};
    if (&op_ == &op::kLstm) initial.push_back(Own(layer_.initial_cell, {batch, units_}));

    Values results = While(steps, Value(), initial, [&](Value trip, const Values& state) {
      const Value time = reverse ? steps - 1 - trip : trip;
      Values next = Step(Gather(inputs, time), state);
      Value output = next[0];
      if (layer_.lengths) {
        const Value live = Unsqueeze(Less(Cast(time, DType::kInt32), layer_.lengths), {1});
        output = Select(live, output, 0);
        for (size_t i = 0; i < next.size(); ++i) next[i] = Select(live, next[i], state[i]);
      }
      return Trip{.carried = next, .scanned = {output}};
    });
    // A loop that makes no trip cannot tell the shape of what it would have scanned.
    const Value outputs = Reshape(results.back(), {steps, batch, units_});
    results.pop_back();
    results.insert(results.begin(), reverse ? Reverse(outputs, {0}) : outputs);
    return results;
  }

 private:
  // This direction's part of an optional operand, or zeros.
  Value Own(Value operand, const IntsOperand& shape) const {
    return operand ? At(operand, index_) : Expand(ScalarLike(layer_.x, 0), shape);
  }

  Value Gate(Value gates, int64_t gate) const {
    return SliceAxis(gates, -1, gate * units_, (gate + 1) * units_);
  }

  Value Apply(int activation, Value x) const { return Activate(layer_.activations[activation], x); }

  Values Step(Value input, const Values& state) const {
    const Value recurrent = MatMul(state[0], recurrent_weights_, false, true) + recurrent_bias_;
    if (&op_ == &op::kLstm) return LstmStep(input + recurrent, state[1]);
    if (&op_ == &op::kGru) return {GruStep(input, recurrent, state[0])};
    return {Apply(0, input + recurrent)};
  }

  Values LstmStep(Value gates, Value old_cell) const {
    const auto gate = [&](int index, Value cell) {
      const Value sum = Gate(gates, index);
      return Apply(0, peepholes_ ? sum + Gate(peepholes_, index) * cell : sum);
    };
    const Value cell = gate(2, old_cell) * old_cell + gate(0, old_cell) * Apply(1, Gate(gates, 3));
    return {gate(1, cell) * Apply(2, cell), cell};
  }

  Value GruStep(Value input, Value recurrent, Value state) const {
    const Value update = Apply(0, Gate(input, 0) + Gate(recurrent, 0));
    const Value reset = Apply(0, Gate(input, 1) + Gate(recurrent, 1));
    const Value recalled =
        layer_.linear_before_reset
            ? reset * Gate(recurrent, 2)
            : MatMul(reset * state, SliceAxis(recurrent_weights_, 0, 2 * units_, kToEnd), false,
                     true) +
                  Gate(recurrent_bias_, 2);
    return (1 - update) * Apply(1, Gate(input, 2) + recalled) + update * state;
  }

  const OpDef& op_;
  const RecurrentLayer& layer_;
  int64_t index_;
  int64_t units_;
  int64_t rows_;
  Value recurrent_weights_;
  Value bias_;
  Value recurrent_bias_;
  Value peepholes_;
};

Values DecomposeRecurrent(const Node& node) {
  const RecurrentLayer layer = RecurrentLayerOf(node);
  std::vector<Values> by_result(node.output_count());
  for (int64_t direction = 0; direction < DirectionCount(layer); ++direction) {
    const Values results = Pass(node.op(), layer, direction).Run();
    for (size_t i = 0; i < results.size(); ++i) by_result[i].push_back(results[i]);
  }
  Values results;
  for (const Values& parts : by_result) results.push_back(Stack(parts, results.empty() ? 1 : 0));
  return results;
}

constexpr OpDef RecurrentOp(std::string_view name) {
  return {.name = name,
          .min_inputs = 3,
          .max_inputs = 8,
          .infer = InferRecurrent,
          .decompose = DecomposeRecurrent};
}

}  // namespace

namespace op {

const OpDef kLstm = RecurrentOp("Lstm");
const OpDef kGru = RecurrentOp("Gru");
const OpDef kRnn = RecurrentOp("Rnn");

}  // namespace op

OpTable RecurrentOps() {
  static constexpr const OpDef* kOps[] = {&op::kLstm, &op::kGru, &op::kRnn};
  return kOps;
}

std::string_view ToString(Direction direction) {
  constexpr std::string_view kNames[] = {"forward", "reverse", "bidirectional"};
  return kNames[static_cast<int>(direction)];
}

Values Recurrent(const OpDef& op, const RecurrentLayer& layer) {
  Values inputs = {layer.x, layer.weights, layer.recurrent_weights};
  std::vector<std::string> operands;
  for (const auto& [name, member] : kOptionalOperands) {
    if (!(layer.*member)) continue;
    inputs.push_back(layer.*member);
    operands.emplace_back(name);
  }
  std::vector<std::string> names;
  std::vector<double> alphas;
  std::vector<double> betas;
  for (const Activation& f : layer.activations.empty() ? UsualActivations(op) : layer.activations) {
    names.push_back(f.name);
    alphas.push_back(f.alpha);
    betas.push_back(f.beta);
  }
  return MakeAll(op, inputs,
                 {{"operands", operands},
                  {"direction", ToString(layer.direction)},
                  {"activations", names},
                  {"alphas", alphas},
                  {"betas", betas},
                  {"linear_before_reset", layer.linear_before_reset}});
}

RecurrentLayer RecurrentLayerOf(const Node& node) {
  const Attributes& attrs = node.attrs();
  RecurrentLayer layer{.x = node.input(0),
                       .weights = node.input(1),
                       .recurrent_weights = node.input(2),
                       .linear_before_reset = attrs.Bool("linear_before_reset")};
  if (node.input_count() > 3) {
    const std::vector<std::string>& operands = attrs.StringList("operands");
    Expect(node, std::ssize(operands) + 3 == node.input_count(), "must name its operands");
    for (int i = 3; i < node.input_count(); ++i) {
      for (const auto& [name, member] : kOptionalOperands) {
        if (name == operands[i - 3]) layer.*member = node.input(i);
      }
    }
  }
  for (const Direction direction : {Direction::kReverse, Direction::kBidirectional}) {
    if (attrs.String("direction") == ToString(direction)) layer.direction = direction;
  }
  const std::vector<std::string>& names = attrs.StringList("activations");
  const std::vector<double>& alphas = attrs.FloatList("alphas");
  const std::vector<double>& betas = attrs.FloatList("betas");
  Expect(node, alphas.size() == names.size() && betas.size() == names.size(),
         "needs an alpha and a beta for each activation");
  for (size_t i = 0; i < names.size(); ++i) {
    layer.activations.push_back({.name = names[i], .alpha = alphas[i], .beta = betas[i]});
  }
  return layer;
}

Value ReorderGates(Value x, int64_t axis, const Ints& order) {
  const Value units = DimOf(x, axis) / std::ssize(order);
  Values blocks;
  for (const int64_t gate : order) {
    blocks.push_back(SliceAxis(x, axis, units * gate, units * (gate + 1)));
  }
  return Concat(blocks, axis);
}

}  // namespace thaw
