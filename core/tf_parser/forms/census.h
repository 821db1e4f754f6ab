// Counting a graph's ops.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/tf_parser/graph_def.h"

namespace thaw::tf {

// The nodes of each op, in the graph and in all of its functions. The keys are valid UTF-8.
std::map<std::string, int64_t> CountOps(const GraphDef& graph);

}  // namespace thaw::tf
