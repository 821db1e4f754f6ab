#include "core/passes/recurrent_cell.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/ir/ops.h"
#include "core/ir/ops/layers.h"
#include "core/passes/axis_groups.h"

namespace thaw {
namespace {

struct Activated {
  Activation function;
  Columns argument;
};

// x / (|x| + 1)
bool IsSoftsign(const Columns& y) {
  const Columns divisor = y.Is(op::kDiv) ? y.Input(1) : Columns();
  for (int i = 0; divisor.Is(op::kAdd) && i < 2; ++i) {
    const Columns magnitude = divisor.Input(i);
    if (magnitude.Is(op::kAbs) && magnitude.Input(0) == y.Input(0) &&
        UniformValue(divisor.value.node().input(1 - i)) == 1) {
      return true;
    }
  }
  return false;
}

// Anything else is the identity of itself.
Activated AsActivated(const Columns& y) {
  for (const OpDef* plain : {&op::kSigmoid, &op::kTanh, &op::kRelu, &op::kSoftplus}) {
    if (y.Is(*plain)) return {{std::string(plain->name)}, y.Input(0)};
  }
  if (y.Is(op::kElu)) return {{"Elu", 1}, y.Input(0)};
  if (IsSoftsign(y)) return {{"Softsign"}, y.Input(0)};
  if (y.Is(op::kLeakyRelu)) {
    return {{"LeakyRelu", y.value.node().attrs().Float("alpha")}, y.Input(0)};
  }
  if (y.Is(op::kHardSigmoid)) {
    const Attributes& attrs = y.value.node().attrs();
    return {{"HardSigmoid", attrs.Float("alpha"), attrs.Float("beta")}, y.Input(0)};
  }
  return {{"Affine", 1, 0}, y};
}

// Whether 1 - f(x) is f(-x).
bool IsSymmetric(const Activation& f) {
  return f.name == "Sigmoid" || (f.name == "HardSigmoid" && f.beta == 0.5);
}

// Whether a is 1 - b.
bool IsComplement(const Columns& a, const Columns& b) {
  return a.Is(op::kSub) && UniformValue(a.value.node().input(0)) == 1 && a.Input(1) == b;
}

// The operands of a commutative op in both orders; none for another op.
std::vector<std::pair<Columns, Columns>> BothWays(const OpDef& op, const Columns& columns) {
  if (!columns.Is(op) || !columns.Input(0) || !columns.Input(1)) return {};
  return {{columns.Input(0), columns.Input(1)}, {columns.Input(1), columns.Input(0)}};
}

// A variable's new value, and the mask under which it takes that.
struct Update {
  Value value;
  std::optional<StepMask> mask;
};

Update UpdateOf(const Loop& loop, int variable) {
  if (const std::optional<RowChoice> choice = AsRowChoice(loop.next(variable).node())) {
    for (const RowChoice& way : {*choice, choice->Flipped()}) {
      if (way.dead == loop.current(variable)) return {way.live, way.mask};
    }
  }
  return {loop.next(variable), std::nullopt};
}

// What goes into one gate's activation.
struct Gate {
  std::vector<AffineSum::Product> inputs;
  Value recurrent_weights;
  Value bias;
  Value recurrent_bias;
  Value peephole;
};

// Takes the product with `input` out of the sum, and gives its weights or null.
Value TakeProduct(AffineSum& sum, const Columns& input) {
  const auto found = std::find_if(sum.products.begin(), sum.products.end(),
                                  [&](const auto& product) { return product.input == input; });
  if (found == sum.products.end()) return {};
  const Value weights = found->weights;
  sum.products.erase(found);
  return weights;
}

class CellReader {
 public:
  CellReader(const Loop& loop, int variable)
      : loop_(loop),
        variable_(variable),
        state_(Columns::Of(loop.current(variable))),
        update_(UpdateOf(loop, variable)) {}

  std::optional<Cell> Read() const {
    const Columns next = Columns::Of(update_.value);
    if (!state_ || !next || next.count != state_.count || loop_.IsOutside(next.value)) {
      return std::nullopt;
    }
    if (std::optional<Cell> cell = ReadLstm(next, {})) return cell;
    if (std::optional<Cell> cell = ReadProjectedLstm(next)) return cell;
    if (std::optional<Cell> cell = ReadGru(next)) return cell;
    const Activated activated = AsActivated(next);
    return Assemble(op::kRnn, {ReadGate(activated.argument)}, {activated.function});
  }

 private:
  // `watched` is the cell that a peephole may look at.
  std::optional<Gate> ReadGate(const Columns& argument, const Columns& watched = {},
                               double scale = 1) const {
    std::optional<AffineSum> sum = AsAffineSum(loop_, argument, scale);
    if (!sum) return std::nullopt;
    Gate gate{.recurrent_weights = TakeProduct(*sum, state_), .bias = sum->bias};
    gate.inputs = sum->products;
    for (const Columns& term : sum->others) {
      if (gate.peephole || !watched || !term.Is(op::kMul)) return std::nullopt;
      const int side = term.Input(0) == watched ? 0 : 1;
      if (term.Input(side) == watched) gate.peephole = term.RowInput(loop_, 1 - side);
      if (!gate.peephole) return std::nullopt;
    }
    return gate;
  }

  // output = f(o) * k(memory)
  std::optional<Cell> ReadLstm(const Columns& output, Value projection) const {
    for (const auto& [gate, squashed] : BothWays(op::kMul, output)) {
      const Activated k = AsActivated(squashed);
      for (int memory = 0; k.argument && memory < loop_.variable_count(); ++memory) {
        const Update update = UpdateOf(loop_, memory);
        if (Columns::Of(update.value) != k.argument || update.mask != update_.mask) continue;
        std::optional<Cell> cell = ReadLstmGates(AsActivated(gate), k, memory, projection);
        if (cell) return cell;
      }
    }
    return std::nullopt;
  }

  // memory = f(f) * old + f(i) * g(c)
  std::optional<Cell> ReadLstmGates(const Activated& o, const Activated& k, int memory,
                                    Value projection) const {
    const Columns old = Columns::Of(loop_.current(memory));
    for (const auto& [kept, added] : BothWays(op::kAdd, k.argument)) {
      const Activated f = AsActivated(kept.Beside(op::kMul, old));
      if (!f.argument || f.function != o.function) continue;
      for (const auto& [gate, candidate] : BothWays(op::kMul, added)) {
        const Activated i = AsActivated(gate);
        const Activated c = AsActivated(candidate);
        if (i.function != o.function) continue;
        std::optional<Cell> cell =
            Assemble(op::kLstm,
                     {ReadGate(i.argument, old), ReadGate(o.argument, k.argument),
                      ReadGate(f.argument, old), ReadGate(c.argument)},
                     {o.function, c.function, k.function}, projection);
        if (!cell) continue;
        cell->memory = memory;
        return cell;
      }
    }
    return std::nullopt;
  }

  // The projection goes into the recurrent weights. A first state other than zeros would be no
  // projection of any, and a narrow projection saves more than the native op does.
  std::optional<Cell> ReadProjectedLstm(const Columns& next) const {
    constexpr int64_t kMostNarrowing = 2;
    if (!next.Is(op::kMatMul) || !IsZeros(loop_.initial(variable_))) return std::nullopt;
    const std::optional<AffineSum> sum = AsAffineSum(loop_, next);
    if (!sum || sum->products.size() != 1) return std::nullopt;
    const auto& [output, projection] = sum->products[0];
    if (output.count > kMostNarrowing * next.count) return std::nullopt;
    return ReadLstm(output, projection);
  }

  // next = f(z) * state + (1 - f(z)) * g(n), or with the two shares swapped.
  std::optional<Cell> ReadGru(const Columns& next) const {
    for (const auto& [kept, added] : BothWays(op::kAdd, next)) {
      const Columns old_share = kept.Beside(op::kMul, state_);
      if (!old_share) continue;
      for (const auto& [new_share, candidate] : BothWays(op::kMul, added)) {
        const bool is_swapped = IsComplement(old_share, new_share);
        const Activated z = AsActivated(is_swapped ? new_share : old_share);
        if (is_swapped ? !IsSymmetric(z.function) : !IsComplement(new_share, old_share)) continue;
        return ReadGruGates(ReadGate(z.argument, {}, is_swapped ? -1 : 1), z.function,
                            AsActivated(candidate));
      }
    }
    return std::nullopt;
  }

  std::optional<Cell> ReadGruGates(const std::optional<Gate>& z, const Activation& f,
                                   const Activated& n) const {
    std::optional<AffineSum> sum = AsAffineSum(loop_, n.argument);
    if (!sum || sum->others.size() > 1) return std::nullopt;
    const auto assemble = [&](const Columns& reset, Value weights, Value bias) {
      const Activated r = AsActivated(reset);
      const Gate gate = {sum->products, weights, sum->bias, bias};
      return r.function == f ? Assemble(op::kGru, {z, ReadGate(r.argument), gate}, {f, n.function})
                             : std::nullopt;
    };
    if (sum->others.empty()) {
      for (const AffineSum::Product& product : sum->products) {
        const Columns input = product.input;
        const Columns reset = input.Beside(op::kMul, state_);
        if (reset) return assemble(reset, TakeProduct(*sum, input), {});
      }
      return std::nullopt;
    }
    for (const auto& [reset, recalled] : BothWays(op::kMul, sum->others[0])) {
      const std::optional<Gate> inner = ReadGate(recalled);
      if (!inner || !inner->inputs.empty()) continue;
      std::optional<Cell> cell = assemble(reset, inner->recurrent_weights, inner->bias);
      if (cell) cell->layer.linear_before_reset = true;
      return cell;
    }
    return std::nullopt;
  }

  // The gates come in the op's order, and must all take the same inputs.
  std::optional<Cell> Assemble(const OpDef& op, const std::vector<std::optional<Gate>>& read,
                               std::vector<Activation> activations, Value projection = {}) const {
    std::vector<Gate> gates;
    for (const std::optional<Gate>& gate : read) {
      if (!gate || !gate->recurrent_weights || gate->inputs.empty()) return std::nullopt;
      gates.push_back(*gate);
    }
    Cell cell{.op = &op,
              .state = variable_,
              .output = update_.value,
              .mask = update_.mask,
              .projection = projection};
    for (const AffineSum::Product& product : gates[0].inputs) cell.inputs.push_back(product.input);

    const Value zeros = FullLike(gates[0].bias, 0);
    Values weights;
    Values recurrent_weights;
    Values biases;
    Values recurrent_biases;
    Values peepholes;
    for (const Gate& gate : gates) {
      AffineSum rest{.products = gate.inputs};
      Values parts;
      for (const Columns& input : cell.inputs) parts.push_back(TakeProduct(rest, input));
      if (!rest.products.empty() || std::count(parts.begin(), parts.end(), Value()) > 0) {
        return std::nullopt;
      }
      weights.push_back(Concat(parts, 0));
      recurrent_weights.push_back(projection ? MatMul(projection, gate.recurrent_weights)
                                             : gate.recurrent_weights);
      biases.push_back(gate.bias);
      recurrent_biases.push_back(gate.recurrent_bias ? gate.recurrent_bias : zeros);
      peepholes.push_back(gate.peephole ? gate.peephole : zeros);
    }
    const auto matrix = [](const Values& blocks) {
      return Unsqueeze(Transpose(Concat(blocks, 1), {1, 0}), {0});
    };
    biases.insert(biases.end(), recurrent_biases.begin(), recurrent_biases.end());
    cell.layer = {.weights = matrix(weights),
                  .recurrent_weights = matrix(recurrent_weights),
                  .bias = Unsqueeze(Concat(biases, 0), {0}),
                  .activations = std::move(activations)};
    if (std::any_of(gates.begin(), gates.end(), [](const Gate& gate) { return gate.peephole; })) {
      peepholes.pop_back();
      cell.layer.peepholes = Unsqueeze(Concat(peepholes, 0), {0});
    }
    return cell;
  }

  const Loop& loop_;
  int variable_;
  Columns state_;
  Update update_;
};

// The operand of a node that only repeats a column, or gives a vector or a column the other's
// shape; else null.
Value BehindColumn(const Node& node) {
  if (node.inputs().empty() || !node.input(0).has_rank()) return {};
  const Value input = node.input(0);
  const Value output = node.output();
  const auto is_column = [](Value x) { return x.rank() == 1 || (x.rank() == 2 && x.dim(1) == 1); };
  if (!is_column(input)) return {};
  if (node.Is(op::kTile) || node.Is(op::kExpand)) {
    const bool keeps_rows = input.rank() == 2 && output.has_rank() && output.rank() == 2 &&
                            (output.dim(0) == input.dim(0) || node.Is(op::kExpand));
    return keeps_rows ? input : Value();
  }
  return IsReshape(node) && output.has_rank() && is_column(output) ? input : Value();
}

}  // namespace

std::optional<RowChoice> AsRowChoice(const Node& node) {
  if (!node.Is(op::kSelect) || !node.output().has_rank() || node.output().rank() != 2 ||
      node.input(0).rank() != 2) {
    return std::nullopt;
  }
  StepMask mask{.condition = node.input(0)};
  while (true) {
    const Node& source = mask.condition.node();
    if (source.Is(op::kNot)) {
      mask = {source.input(0), !mask.live_when};
    } else if (const Value column = BehindColumn(source)) {
      mask.condition = column;
    } else {
      break;
    }
  }
  if (mask.condition.rank() == 2 && mask.condition.dim(1) != 1) return std::nullopt;
  return RowChoice{mask, node.input(1), node.input(2)};
}

std::optional<Cell> ReadCell(const Loop& loop, int variable) {
  return CellReader(loop, variable).Read();
}

}  // namespace thaw
