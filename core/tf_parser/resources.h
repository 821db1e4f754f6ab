// Variables and tables. They exist only while importing: each read becomes the value last written.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/ir/module.h"
#include "core/tf_parser/model.h"

namespace thaw::tf {

class OpContext;

class Resources {
 public:
  enum class Kind : uint8_t {
    kVariable,   // Holds one value, which ReadVariableOp reads.
    kReference,  // TensorFlow 1's variable, which any op reads by taking it as an input.
    kTemporary,  // A reference that lasts one run.
    kTable,      // Holds keys and values.
  };

  struct Resource {
    Kind kind;
    // The node that makes it.
    std::string name;
    const NodeDef* node;
    Value handle;
    // What it holds when a run starts; empty until something needs that.
    Values initial;
    // What it holds if nothing was saved or initialised; empty if that is a fault.
    Values unset;
    bool initial_was_read = false;
  };

  // Gives what a resource that runs write holds when a run starts, in place of its saved values.
  using StateInput = std::function<Values(const Resource& resource, const Values& saved)>;

  Resources(Module& module, const Model& model) : module_(module), model_(model) {}

  // The handle of the resource that `op` makes; the same one each time. A table that works without
  // being initialised gives its empty keys and values as `unset`.
  Value Declare(const OpContext& op, Kind kind, const Values& unset = {});
  // Null unless `value` is a handle.
  const Resource* Find(Value value) const;

  // These refuse a value that is not a known handle. Read refuses a resource that holds nothing.
  Values Read(Value handle);
  void Write(Value handle, const Values& values);
  bool IsInitialized(Value handle);
  // The variable's value if `value` is a reference, else `value`.
  Value Dereferenced(Value value);
  // If `value` is the handle of a resource that a refused node has written: that node's result.
  Value UnknownContentOf(Value value) const;

  // If and While of core/ir/ops/control.h, which also carry what the bodies write.
  Values Branch(Value condition, absl::FunctionRef<Values()> build_then,
                absl::FunctionRef<Values()> build_else);
  // Handles, and variables marked `invariant`, are not carried: the body must give them back.
  Values Loop(const Values& initial, const std::vector<bool>& invariant,
              absl::FunctionRef<Value(const Values&)> build_condition,
              absl::FunctionRef<Values(const Values&)> build_body);

  // What has been written so far becomes what each run starts with.
  void FinishInitializing(StateInput state_input);
  // The resources that the run wrote and that outlast it, in order of declaration.
  std::vector<const Resource*> Written() const;

 private:
  using Writes = std::map<int, Values>;

  // One building of an If or While.
  struct Round {
    size_t mark;
    // The resources whose values follow the node's own results.
    std::vector<int> carried;
    // Gains those that the bodies turn out to write.
    std::set<int>& written;
  };

  // The node of the main graph that makes the same resource as a function's node with this name.
  std::optional<std::string_view> NodeSharing(std::string_view shared_name);
  int IndexOf(Value handle) const;
  Values SavedValues(const Resource& resource) const;
  // Appends the values of the given resources; and takes them off the end again, writing them.
  void AppendState(const std::vector<int>& resources, Values& values);
  void TakeState(const std::vector<int>& resources, Values& values);
  // These work on the writes made since `overwritten_` had the size `mark`.
  void UndoWrites(size_t mark);
  void NoteWrites(size_t mark, std::set<int>& resources) const;
  // What bodies write shows only as they are built, so the node is built again until it carries all
  // of that. Gives its own results.
  Values CarryWrites(absl::FunctionRef<Values(const Round&)> build_node);

  Module& module_;
  const Model& model_;
  std::vector<Resource> all_;
  std::map<std::string, int> by_key_;
  std::optional<std::map<std::string_view, std::string_view>> nodes_by_shared_name_;
  // The resources that each node's bodies are known to write. Without this memory, each level of
  // nesting would double the work.
  std::map<std::string, std::set<int>> written_by_node_;
  Writes writes_;
  // For each write, its resource and what had been written to it before, if anything.
  std::vector<std::pair<int, Values>> overwritten_;
  Writes initialized_;
  StateInput state_input_;
};

// Whether the op's name says that it writes a variable or table.
bool Updates(std::string_view op);
// Whether an op that could not be translated may write the resource that it takes.
bool MayWrite(std::string_view op, Resources::Kind kind);

}  // namespace thaw::tf
