// Guessing the outputs of a graph that does not name them.
#pragma once

#include <vector>

#include "core/tf_parser/flow_graph.h"

namespace thaw::tf {

// The nodes, in file order, whose values nothing uses: but not those of savers, training,
// assertions, summaries or control flow. `inputs` are the nodes that will be fed; when there are
// none, the placeholders stand for them.
std::vector<int> LikelyOutputs(const FlowGraph& graph, const std::vector<int>& inputs);

// The tensors by which the needed nodes take the results of a conditional or loop, which `ends`
// give. For a list, that is the tensor which stacks it.
Edges TensorsAfter(const FlowGraph& graph, std::span<const int> ends);

}  // namespace thaw::tf
