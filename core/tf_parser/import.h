// From an opened TensorFlow model to the IR.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/ir/module.h"
#include "core/tf_parser/model.h"

namespace thaw::tf {

class Handover;
struct Translator;

// The fields mean what those of thaw.v1.ConvertOptions do.
struct ImportOptions {
  struct Input {
    std::string name;
    std::optional<Shape> shape;
  };
  struct FixedInput {
    std::string name;
    std::string value;
  };
  struct CustomOp {
    std::string op;
    std::string domain;
    std::map<int, std::string> input_attributes;
  };
  enum class State : uint8_t { kRefuse, kExpose, kReset };

  std::vector<Input> inputs;
  std::vector<std::string> outputs;
  std::string signature;
  std::vector<std::string> use_default;
  std::vector<std::string> ignore_default;
  std::vector<FixedInput> fixed_inputs;
  State state = State::kRefuse;
  std::vector<std::string> inputs_as_nchw;
  std::vector<std::string> outputs_as_nchw;
  std::vector<CustomOp> custom_ops;
  std::span<const Translator* const> translators;
  Limits limits;
  // Tensors to find besides the outputs.
  std::vector<std::string> marks;
  // When set, it takes what cannot be translated.
  Handover* handover = nullptr;
};

struct Imported {
  // A node that could not be translated is Opaque in it; see OpaqueCauses.
  std::unique_ptr<Module> module;
  // Inputs that were not asked for by name, and should go if nothing needs them in the end.
  std::vector<std::string> droppable_inputs;
  // Those of ImportOptions, each as "node:0" with its value. They hold until the module is edited.
  std::vector<std::pair<std::string, Value>> marks;
};

// Refuses names that the model lacks, and a graph that is broken as a whole. The module points into
// `model`.
Imported Import(const Model& model, const ImportOptions& options);

}  // namespace thaw::tf
