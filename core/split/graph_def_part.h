// The part of a split model that TensorFlow runs.
#pragma once

#include <string>
#include <vector>

#include "core/ir/module.h"
#include "core/targets/file_image.h"
#include "core/tf_parser/handover.h"

namespace thaw {

struct GraphDefPart {
  FileImage image;
  // The tensors to feed and to fetch, for the module's inputs and outputs.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

// `module` holds only constants and the nodes that `handover` made from `source`. The GraphDef
// needs no initialising: each run fills the variables and tables that it uses. Refuses a node that
// TensorFlow could not run from it.
GraphDefPart WriteGraphDef(const Module& module, const tf::Handover& handover,
                           const tf::GraphDef& source);

}  // namespace thaw
