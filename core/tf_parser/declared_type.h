// What a graph says of a tensor's type, for tensors that no translator gives one.
#pragma once

#include "core/ir/type.h"
#include "core/tf_parser/flow_graph.h"

namespace thaw::tf {

bool IsPlaceholder(std::string_view op);

// The type that a Placeholder or PlaceholderWithDefault declares. `producer` is the GraphDef's.
Type PlaceholderType(const NodeDef& node, int producer);

// From the attributes of the tensor's node and of its users. Either part may be unknown.
Type DeclaredType(const FlowGraph& graph, Edge tensor);

}  // namespace thaw::tf
