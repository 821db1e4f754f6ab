// What a node names: other nodes, and functions.
#pragma once

#include <string_view>

#include "core/tf_parser/graph_def.h"

namespace thaw::tf {

// "node" for "node", "node:1", "node:output:0" and "^node".
std::string_view NodeNameOf(std::string_view input);

// The function that `node` calls, if it is a PartitionedCall; else empty.
std::string_view CalleeOf(const NodeDef& node);

}  // namespace thaw::tf
