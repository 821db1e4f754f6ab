// Sums of products over labelled axes, planned into Transpose, Reshape and MatMul.
#pragma once

#include "core/ir/graph.h"

namespace thaw::tf {

// A tensor with a label for each axis.
struct Labelled {
  Value value;
  Ints labels;
};

// Einstein summation of one or two operands: labels that `result` lacks are summed over, and a
// label that repeats within an operand or the result means a diagonal. A label that both operands
// and the result have may broadcast. Each label of the result must be an operand's.
Value Contract(std::vector<Labelled> operands, const Ints& result);

}  // namespace thaw::tf
