// Name scopes as functions. This works on ONNX's own nodes, so a runtime that inlines the functions
// finds just the nodes that it would without them.
#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/targets/onnx/lowered_model.h"

namespace thaw::onnx {

struct Function;

// A node, or else the one call of a function.
struct Statement {
  const Node* node = nullptr;
  const Function* call = nullptr;
};

struct Function {
  // An identifier, unique in the model.
  std::string name;
  // Null if it is called from the main graph, or from a body in that.
  const Function* caller = nullptr;
  // Weights that are also used outside it come last.
  Values inputs;
  Values outputs;
  // Those that it defines: its private weights, and copies of small constants.
  Values constants;
  std::vector<Statement> statements;
};

struct Outline {
  std::unordered_map<const Graph*, std::vector<Statement>> graphs;
  // Each comes before those that it calls.
  std::deque<Function> functions;
  // Those that the main graph defines.
  Values constants;
};

// `patterns` are those of ScopePatterns, and may be none. Warnings go to module.diagnostics.
Outline OutlineScopes(Module& module, const LoweredModel& model,
                      const std::vector<std::string>& patterns);

// The bodies of an ONNX node.
const std::vector<Graph*>& BodiesOf(const Node& node);

}  // namespace thaw::onnx
