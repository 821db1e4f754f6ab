// Complex arithmetic on real and imaginary parts.
#pragma once

#include <optional>
#include <vector>

#include "core/ir/graph.h"

namespace thaw {

// Two real values of one shape.
struct ComplexParts {
  Value real;
  Value imag;
};

// The complex result of an op that mixes the parts of its operands, such as Mul or Exp. Empty for
// any other op.
std::optional<ComplexParts> ComputeOnParts(const Node& node,
                                           const std::vector<ComplexParts>& operands);

}  // namespace thaw
