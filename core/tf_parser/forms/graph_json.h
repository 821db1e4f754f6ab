// A graph as JSON, for programs that study a model.
#pragma once

#include <string>

#include "core/tf_parser/graph_def.h"

namespace thaw::tf {

// The whole graph and its functions, without weights. docs/inputs.md describes the layout.
std::string GraphJson(const GraphDef& graph);

}  // namespace thaw::tf
