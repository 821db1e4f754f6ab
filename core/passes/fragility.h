// Which values must not lose digits, judging by what is done with them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "core/ir/module.h"

namespace thaw {

enum class Need : uint8_t {
  kNothing,
  // A logarithm, a root, an exponential or the like magnifies its error.
  kPrecision,
  // It is rounded, or becomes an index: a small error may change the result by a whole step.
  kExactValues,
};

// Needs pass back through elementwise ops, ops that move elements, and the ends of bodies. They
// stop at layers, reductions and norms, which average errors out.
class Fragility {
 public:
  explicit Fragility(const Module& module);

  // For a value that the module's results needed when this was made. The results of one node share
  // a need.
  Need NeedOf(Value value) const { return needs_[value.node().id()]; }

 private:
  void Raise(Value value, Need need);
  Need NeedOfOperand(const Node& node, int operand) const;

  std::vector<Need> needs_;  // By node id.
};

// Whether a float is a variable that a loop carries, as its body takes it; and what that starts as.
bool IsCarried(Value value);
Value InitialValueOf(Value variable);

bool IsAmong(const OpDef& op, std::initializer_list<const OpDef*> ops);
// Whether each element of the results is an element of an operand.
bool OnlyMovesElements(const OpDef& op);

}  // namespace thaw
