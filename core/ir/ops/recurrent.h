// Recurrent layers, with the meaning and the weight layout of ONNX's ops. All are composites.
#pragma once

#include <string>
#include <vector>

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// Operands and attributes: see RecurrentLayer, and read them with RecurrentLayerOf.
// Results: the state after every step [time, directions, batch, units]; the last state
// [directions, batch, units]; and for Lstm the last cell, in the same shape.
//
// With activations f, g and k, and each gate's input being x W' + h R' + both its biases:
//   Lstm, gates i o f c:  cell = f(f) * cell + f(i) * g(c);  h = f(o) * k(cell)
//   Gru, gates z r n:     h = (1 - f(z)) * g(n) + f(z) * h, where f(r) scales h within n
//   Rnn, one gate a:      h = f(a)
extern const OpDef kLstm, kGru, kRnn;

}  // namespace op

struct Activation {
  // Sigmoid, Tanh, Relu, Softsign or Softplus; Affine, which is alpha * x + beta; HardSigmoid,
  // which clips that to [0, 1]; LeakyRelu or Elu, whose negative side alpha scales.
  std::string name;
  double alpha = 0;
  double beta = 0;

  friend bool operator==(const Activation&, const Activation&) = default;
};

enum class Direction : uint8_t { kForward, kReverse, kBidirectional };

struct RecurrentLayer {
  Value x;                  // [time, batch, features]
  Value weights;            // W: [directions, gates * units, features]
  Value recurrent_weights;  // R: [directions, gates * units, units], with static units.

  // Each of these may be null.
  Value bias;  // [directions, 2 * gates * units]: those that go with W, then those with R.
  // int32 [batch], from 0 to time. Later steps give zeros and leave the state alone, so a reverse
  // direction starts at a sequence's own end.
  Value lengths;
  Value initial_state;  // [directions, batch, units]
  Value initial_cell;   // For Lstm; the same shape.
  // For Lstm: [directions, 3 * units]. Gates i and f also see the old cell, and o the new one,
  // times these. The order is i o f.
  Value peepholes;

  // Results are in the order of x, whatever the direction.
  Direction direction = Direction::kForward;
  // f, g and k, as many as the op has; the same for both directions. When empty: Sigmoid for gates,
  // and Tanh otherwise.
  std::vector<Activation> activations;
  // For Gru: f(r) scales h R' and its bias rather than h, as in Keras's reset_after.
  bool linear_before_reset = false;
};

// `op` is kLstm, kGru or kRnn.
Values Recurrent(const OpDef& op, const RecurrentLayer& layer);
// Its activations are never empty.
RecurrentLayer RecurrentLayerOf(const Node& node);

// ONNX's name, such as "forward".
std::string_view ToString(Direction direction);

// Takes `axis` of x as equal blocks, one for each entry of `order`, and puts block order[i] in
// place i.
Value ReorderGates(Value x, int64_t axis, const Ints& order);

}  // namespace thaw
