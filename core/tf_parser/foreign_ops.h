// What is known of TensorFlow's ops without translating them.
#pragma once

#include <string_view>

#include "core/ir/type.h"
#include "core/tf_parser/flow_graph.h"

namespace thaw::tf {

// As Translator::outputs, for an op that has no translation. Empty if it has just one output
// argument, or is not known.
std::string_view ForeignOutputNames(std::string_view op);

// Whether a node of a function has several output arguments whose order is not known. Its users
// name them, and do not number them.
bool HasUnclearOutputs(const FlowGraph& function, int index);

// The type of `tensor`, whose node has `attrs` and whose first input has the type `operand`. It
// leaves unknown what it cannot be sure of. Declared shapes give only a rank unless `trusts_sizes`.
Type ForeignType(const FlowGraph& graph, Edge tensor, const Attrs& attrs, const Type& operand,
                 bool trusts_sizes);

}  // namespace thaw::tf
