// The nodes of a graph or function with their inputs resolved.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/diagnostic.h"
#include "core/tf_parser/graph_def.h"

namespace thaw::tf {

struct Translator;

// An output of a node; or with kControl, the node's having run.
struct Edge {
  static constexpr int kControl = -1;
  int node = 0;
  int output = 0;

  friend auto operator<=>(const Edge&, const Edge&) = default;
};

using Edges = std::vector<Edge>;

// "name:1" as its node's name and its output; "name" is output 0.
struct TensorName {
  std::string_view node;
  int output = 0;
};
TensorName ParseTensorName(std::string_view name);

// Whether one of the words is part of `text`.
bool HasAny(std::string_view text, std::initializer_list<std::string_view> words);

// The part that a node plays in TensorFlow 1's control flow.
enum class Role : uint8_t { kPlain, kSwitch, kMerge, kEnter, kExit, kNextIteration, kLoopCond };

struct FlowNode {
  const NodeDef* def = nullptr;  // Null for a function's argument.
  const Translator* translator = nullptr;
  Role role = Role::kPlain;
  bool resolved = false;
  // These hold once FlowGraph::Resolve has seen the node. Data inputs come first.
  Edges inputs;
  int data_inputs = 0;
  // Of the outputs that resolved nodes use: one more than the highest, and a bit for each, of
  // which the last stands for all further ones.
  int output_count = 0;
  uint64_t used_outputs = 0;
};

class FlowGraph {
 public:
  // A function's arguments are its first nodes. Refuses a repeated name.
  FlowGraph(std::span<const NodeDef> nodes, const FunctionDef* function,
            std::span<const Translator* const> preferred_translators);
  FlowGraph(const FlowGraph&) = delete;
  FlowGraph& operator=(const FlowGraph&) = delete;
  ~FlowGraph();

  int size() const { return static_cast<int>(nodes_.size()); }
  const FlowNode& operator[](int node) const { return nodes_[node]; }
  bool has_control_flow() const { return has_control_flow_; }

  std::optional<int> Find(std::string_view node_name) const;
  std::vector<std::string_view> names() const;

  // The node, with its inputs. Only needed nodes are resolved, so a fault elsewhere does no harm.
  // Refuses an input that does not exist.
  const FlowNode& Resolve(int node);
  // An input as a NodeDef or a function's result spells it.
  std::optional<Edge> FindInput(std::string_view input) const;
  void MarkUsed(Edge edge);
  void MarkAllUsed(int node) { nodes_[node].used_outputs = ~uint64_t{0}; }
  // `edge`, or what it copies if it comes from a chain of Identity nodes.
  Edge SkipIdentities(Edge edge) const;

  // The element type that some user of `edge` declares for it; kUnknown if none does.
  DType TypeExpectedOf(Edge edge) const;

  // Refuses the graph as malformed, or with another code, naming the node.
  [[noreturn]] void Reject(int node, std::string_view message,
                           Code code = Code::kMalformedModel) const;

 private:
  struct Index;

  std::vector<FlowNode> nodes_;
  std::unique_ptr<Index> index_;
  bool is_function_;
  bool has_control_flow_ = false;
};

}  // namespace thaw::tf
