// A TensorArray is converted as the list that its flow stands for, while TensorFlow changes it in
// place. The two agree only if each read takes a flow that has passed every write before it.
#pragma once

#include <span>

#include "core/tf_parser/flow_graph.h"

namespace thaw::tf {

// Refuses a read that waits for a write to its array by any other way than its flow. `nodes` are
// those that will run, each after its inputs but for those from NextIteration.
void CheckArrayOrder(const FlowGraph& graph, std::span<const int> nodes);

}  // namespace thaw::tf
