// Reference results for the IR: for folding constants, and for checking rewrites.
#pragma once

#include <functional>
#include <optional>

#include "core/ir/module.h"

namespace thaw {

// Sees each tensor as it is computed; one in a loop's body, on every trip.
using Observer = std::function<void(Value value, const Tensor& tensor)>;

// The results of the main graph for the given inputs. Refuses inputs that do not fit, a node that
// fails (an index out of range, say), and one that has no kernel.
Tensors Evaluate(const Module& module, const Tensors& inputs, const Observer& observer = nullptr);

// The results of one node without bodies, by its kernel or else its decomposition.
Tensors EvaluateNode(const Node& node, const Tensors& operands);

// The Folder of conversions. It records steps on large constants where it can, and declines a node
// that has effects or bodies, that fails, whose results are much larger than its operands, or that
// would pass the budget.
std::optional<Tensors> FoldConstants(const Node& node, int64_t& budget);

}  // namespace thaw
