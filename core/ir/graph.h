// Values, nodes and graphs in SSA form. Nodes have no order but that of their data.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/ir/attributes.h"
#include "core/ir/op_def.h"
#include "core/ir/type.h"

namespace thaw {

class Graph;
class Module;
class Node;

// The TensorFlow nodes that a node came from; see Module::SourcesOf. 0 is none.
using Origin = uint32_t;

struct Use {
  Node* user;
  int operand;
};

// One result of a node. It stays valid as long as its module, and is passed by value.
class Value {
 public:
  Value() = default;  // Null.
  Value(Node* node, int index) : node_(node), index_(index) {}

  explicit operator bool() const { return node_ != nullptr; }
  friend bool operator==(const Value&, const Value&) = default;

  Node& node() const { return *node_; }
  int index() const { return index_; }
  Module& module() const;
  // Unique in the module, and the same on every run: the key for maps and for ordering.
  uint64_t id() const;

  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  bool has_rank() const { return shape().has_rank(); }
  // These refuse when the rank is unknown.
  int rank() const { return shape().rank(); }
  Dim dim(int64_t axis) const { return shape()[axis]; }

  // Null unless the value is a constant.
  const Tensor* constant() const;
  // The producer if it is an `op`, else null.
  Node* producer(const OpDef& op) const;

  // In no particular order. A use may lie in a body, and a graph's results are uses too.
  const std::vector<Use>& uses() const;
  bool HasOneUse() const { return uses().size() == 1; }

  void ReplaceUsesWith(Value replacement) const;
  // Adds what `known` says to the value's type, and tells whether that was news. Refuses a
  // contradiction.
  bool Refine(const Type& known) const;

 private:
  Node* node_ = nullptr;
  int index_ = 0;
};

using Values = std::vector<Value>;

// Made by the functions of core/ir/builder.h and core/ir/ops, and owned by the module.
class Node {
 public:
  Node(const OpDef& op, uint32_t id, Graph& graph, Origin origin, Attributes attributes);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  const OpDef& op() const { return *op_; }
  bool Is(const OpDef& op) const { return op_ == &op; }
  // Dense, in order of making.
  uint32_t id() const { return id_; }
  Graph& graph() const { return *graph_; }
  Module& module() const;
  Origin origin() const { return origin_; }
  void set_origin(Origin origin) { origin_ = origin; }
  const Attributes& attrs() const { return attributes_; }

  const Values& inputs() const { return inputs_; }
  int input_count() const { return static_cast<int>(inputs_.size()); }
  Value input(int index) const { return inputs_[index]; }
  void SetInput(int index, Value value);
  void SetInputs(const Values& values);

  int output_count() const { return static_cast<int>(outputs_.size()); }
  Value output(int index = 0) const;
  Values outputs() const;
  bool IsUsed() const;

  // The branches of an If, or the body of a While.
  const std::vector<Graph*>& bodies() const { return bodies_; }
  // Values of enclosing graphs that the bodies use, each once, in a fixed order.
  Values Captures() const;
  // Whether the op has effects, or any node in its bodies does.
  bool HasEffects() const;

  // Drops the node's operands and bodies. Its results must be unused, or about to be.
  void Erase();
  bool erased() const { return erased_; }

 private:
  friend class Graph;
  friend class Module;
  friend class Value;

  struct Output {
    Type type;
    std::vector<Use> uses;
  };

  void Link(int operand);
  void Unlink(int operand);
  void NoteNewOperands();

  const OpDef* op_;
  uint32_t id_;
  Origin origin_;
  bool erased_ = false;
  uint32_t last_walk_ = 0;
  Graph* graph_;
  Attributes attributes_;
  Values inputs_;
  // Where each operand stands in its value's uses, so that it is removed in constant time.
  std::vector<uint32_t> use_positions_;
  std::vector<Output> outputs_;
  std::vector<Graph*> bodies_;
};

// The module's main graph, or a body. A body may use the values of the graphs around it. Constants
// all belong to the main graph.
class Graph {
 public:
  Graph(Module& module, Graph* parent);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Module& module() const { return *module_; }
  // Null for the main graph.
  Graph* parent() const { return parent_; }
  // The node whose body this is; null for the main graph, and until that node is made.
  Node* owner() const { return owner_; }
  // Whether `inner` is this graph or lies within it.
  bool Encloses(const Graph& inner) const;

  const Values& parameters() const { return parameters_; }
  Value AddParameter(Type type);
  // The parameter must be unused.
  void RemoveParameter(int index);

  const Values& results() const { return return_->inputs(); }
  void SetResults(const Values& results) { return_->SetInputs(results); }
  // The user of the results.
  Node& return_node() const { return *return_; }

  // The nodes of this graph that its results need, each after its operands and captures. Parameters
  // and the Return node are left out. The order depends on the graph's structure alone.
  std::vector<Node*> Ordered() const;
  // The same with the nodes of bodies, each before its owner.
  std::vector<Node*> OrderedWithBodies() const;

  // Erases the nodes that the results do not need, in bodies too.
  void Sweep();
  // Erases every node. For a body that will have no owner.
  void Discard();

 private:
  friend class Module;
  friend class Node;

  // What the results need. Most passes change little, so it is kept until a needed node does
  // change.
  struct Needed {
    std::vector<Node*> order;
    // Values of enclosing graphs, each once.
    Values captures;
    bool has_bodies = false;
  };
  const Needed& needed() const;
  void ForgetNeeded();
  void AppendOrdered(std::vector<Node*>& order) const;

  Module* module_;
  Graph* parent_;
  Node* owner_ = nullptr;
  Values parameters_;
  Node* return_ = nullptr;
  // Where Module::Inline moved the nodes.
  const Graph* host_ = nullptr;
  std::vector<Node*> nodes_;  // Erased ones may remain.
  mutable std::optional<Needed> needed_;
};

inline const Type& Value::type() const { return node_->outputs_[index_].type; }
inline const std::vector<Use>& Value::uses() const { return node_->outputs_[index_].uses; }

}  // namespace thaw
