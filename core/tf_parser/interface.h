// Which tensors of a model are the inputs and outputs of the result.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/tf_parser/flow_graph.h"
#include "core/tf_parser/import.h"

namespace thaw::tf {

// An input or output.
struct End {
  // In the result: a signature's key, or "node:0".
  std::string name;
  // See Cut.
  std::string node;
  int output = 0;
  bool as_nchw = false;
};

struct InputEnd : End {
  // The element type is unknown where only translating the graph can tell it.
  Type type;
  std::optional<Shape> given_shape;
  bool droppable = false;
  std::optional<Tensor> default_value;
  // The text of a constant that takes the input's place.
  std::optional<std::string> fixed_value;
};

struct Interface {
  std::vector<InputEnd> inputs;
  std::vector<End> outputs;
  // Null if none was chosen.
  const Signature* signature = nullptr;
  Diagnostics warnings;
};

// From the options, else the signature, else the graph. Refuses an option that fits nothing, but
// for the name of a node inside a call, which only importing can find.
Interface ChooseInterface(const Model& model, const FlowGraph& graph, const ImportOptions& options);

// Refuses `name` as one that the model does not have, and suggests the nearest that it does.
[[noreturn]] void RefuseUnknownName(const Model& model, const Signature* chosen,
                                    std::string_view name);

}  // namespace thaw::tf
