// Ops that work in any order of their axes, rebuilt for another.
#pragma once

#include "core/ir/graph.h"

namespace thaw {

// The attribute "perm" of a Transpose.
const Ints& PermOf(const Node& transpose);

// Transpose(x, perm), as one node if x is a Transpose itself, and as none if the two cancel.
Value TransposeOnce(Value x, const Ints& perm);

// `perm` over the axes that are left when the operand's axes `gone` are taken out.
Ints WithoutAxes(Ints perm, const Ints& gone);

// Whether transposing by `perm` leaves the elements in their order: it moves only axes of size 1.
bool IsOrderKept(const Shape& shape, const Ints& perm);

// How many of the node's first operands are laid out as its operand of highest rank is; 0 for a
// node that cannot be permuted.
int LaidOutOperands(const Node& node);

// The permutation of a node's results when its operands are permuted by `perm`.
Ints ResultPermutation(const Node& node, const Ints& perm);

// An operand that broadcasts against a value, for use against Transpose(value, perm).
Value PermuteOperand(Value operand, const Ints& perm);

// The node on `operands`, which are its laid-out ones permuted by `perm`. The results are permuted
// by ResultPermutation.
Values RebuildPermuted(const Node& node, Values operands, const Ints& perm);

}  // namespace thaw
