// Nodes that stand where a refusal happened. The refusal counts only if the node is still needed
// after optimising, so a fault in a dead branch costs nothing, and all others are reported
// together.
#pragma once

#include <optional>

#include "core/ir/module.h"

namespace thaw {

// An op::kOpaque node. Without a `cause`, the fault lies with an Opaque node before it.
Node& MakeOpaque(Module& module, const std::optional<Diagnostic>& cause, const Values& inputs,
                 Types types, Attributes attributes = {});

// The causes of the Opaque nodes that the module's results need, in the order of the graph.
Diagnostics OpaqueCauses(const Module& module);

}  // namespace thaw
