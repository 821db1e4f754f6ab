// Leaves what cannot be converted to TensorFlow.
//
// What is left is a step outside all branches and loops: one node, or a whole conditional or loop.
// It becomes an Opaque node with the attribute "step", its position in Handover::steps(), whose
// results have types as far as those can be told. So what follows it is still translated.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/ir/module.h"
#include "core/tf_parser/resources.h"
#include "core/tf_parser/schedule.h"

namespace thaw::tf {

// All that TensorFlow needs to run one step.
struct ForeignStep {
  // An output of one of `nodes`; or with kOutside, the entry `output` of `arguments`.
  static constexpr int kOutside = -1;
  struct Member {
    std::string name;
    const NodeDef* def;
    // With those of an enclosing function filled in.
    Attrs attrs;
    Edges inputs;
  };
  struct Argument {
    enum class Kind : uint8_t { kTensor, kVariable, kReference, kTable };
    Kind kind = Kind::kTensor;
    // Of the Opaque node. A table has two, its keys and its values.
    int operand = 0;
    // The node that makes a table.
    const NodeDef* table = nullptr;
    // What it then holds is a further result of the Opaque node, or two.
    bool is_written = false;
  };

  std::vector<Member> nodes;
  // How many of the first nodes give the outputs.
  int ends = 0;
  // See HasUnclearOutputs.
  bool has_unclear_outputs = false;
  std::vector<Argument> arguments;
  // The first results of the Opaque node.
  Edges results;
};

// Why a node is left to TensorFlow along with another; see Handover::IsBound.
Diagnostic Entangled();

class Handover {
 public:
  // Leaves to TensorFlow, from the next import on, the steps that hold the nodes of those `errors`
  // which TensorFlow would not have. Tells whether it has taken any new step.
  bool Take(const Diagnostics& errors);

  const std::vector<ForeignStep>& steps() const { return steps_; }
  // A warning that tells why `node` is left to TensorFlow.
  Diagnostic ReasonFor(const Node& node) const;

  static bool IsForeign(const Node& node);
  // Whether `value` means nothing outside TensorFlow, or is held there in another way: so that its
  // producer and its users must all be foreign, if one is.
  bool IsBound(Value value) const;

  // The translation of one graph or function, as the importer has it.
  struct Site {
    const FlowGraph& graph;
    const std::string& prefix;
    // Of the function; may be null.
    const Attrs* attrs;
    const std::map<Edge, Value>& fed;
    // By node.
    std::vector<Values>& outputs;
    Resources& resources;
    Module& module;
    // Whether the sizes that the graph declares still hold.
    bool trusts_sizes;
    std::function<Value(Edge)> value_of;
  };
  // Translates a step outside all branches and loops by calling `translate`, and replaces its
  // outputs if it is left to TensorFlow.
  void Run(const Site& site, const Step& step, const std::function<void()>& translate);
  // Notes that the node `name` lies in the step that is being run.
  void NoteInner(std::string name) { owners_.insert_or_assign(std::move(name), running_); }

 private:
  class Recording;

  // By the name of a step.
  std::map<std::string, Diagnostic> taken_;
  std::map<std::string, Diagnostic> postponed_;
  std::unordered_set<std::string> outermost_;
  std::unordered_map<std::string, std::string> owners_;
  std::string running_;
  std::vector<ForeignStep> steps_;
  std::vector<Diagnostic> reasons_;
};

}  // namespace thaw::tf
