// A module as ONNX nodes.
#pragma once

#include <unordered_map>
#include <vector>

#include "core/targets/onnx/emitter.h"
#include "core/targets/onnx/target.h"

namespace thaw::onnx {

struct LoweredGraph {
  // Each is a kOnnxNode, and comes after the nodes whose results it or its bodies use. Operands are
  // results of such nodes, parameters or constants.
  std::vector<const Node*> nodes;
  // Distinct results of `nodes`; in the main graph also an input, where it is an output by the same
  // name.
  Values results;
};

struct LoweredModel {
  int opset = 0;
  Emitter::Domains domains;
  // By the graph of the module that each stands for.
  std::unordered_map<const Graph*, LoweredGraph> graphs;
  Values constants;
  // False if any node was refused or passed over.
  bool complete = true;
};

// Adds nodes to `module` but changes none, and adds its findings to module.diagnostics.
LoweredModel LowerModel(Module& module, const TargetOptions& options);

}  // namespace thaw::onnx
