// Reference results for the IR: for folding constants, and for checking rewrites.
#pragma once

#include <optional>

#include "core/ir/module.h"

namespace thaw {

// The results of the main graph for the given inputs. Refuses inputs that do not fit, a node that
// fails (an index out of range, say), and one that has no kernel.
Tensors Evaluate(Module& module, const Tensors& inputs);

// The Folder of conversions. It records steps on large constants where it can, and declines a node
// that has effects or bodies, that fails, whose results are much larger than its operands, or that
// would pass the budget.
std::optional<Tensors> FoldConstants(const Node& node, int64_t& budget);

}  // namespace thaw
