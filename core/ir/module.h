// A whole model: its graphs, symbols and origins.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/diagnostic.h"
#include "core/base/limits.h"
#include "core/ir/graph.h"

namespace thaw {

// A node of the TensorFlow graph.
struct Source {
  std::string name;
  std::string op;
};

// Computes the results of a node whose operands are all constant, or declines. It takes the bytes
// that it computes from `budget`. core/eval has the one that conversions use.
using Folder = std::optional<Tensors> (*)(const Node& node, int64_t& budget);

class Module {
 public:
  explicit Module(Folder folder = nullptr, const Limits& limits = {});
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  Graph& main() const;
  const Limits& limits() const;
  // The names of the main graph's parameters and results, in their order.
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  // The values that some inputs, by name, have unless they are fed.
  std::vector<std::pair<std::string, Tensor>> input_defaults;

  // Where nodes are made; see BuildScope.
  Graph& current_graph() const { return *current_graph_; }
  Origin current_origin() const { return current_origin_; }

  // An empty graph within the current one, for a node that is about to be made.
  Graph& NewBody();
  // Makes a node in the current graph as it is: no folding. `types` are inferred when not given.
  // Each unknown dimension of a result gets a symbol of its own. Refuses what does not fit the op.
  Node& NewNode(const OpDef& op, const Values& inputs, Attributes attributes = {},
                const std::vector<Graph*>& bodies = {}, std::optional<Types> types = {});
  // Constants that equal the node's results, if its types or the folder can tell them.
  std::optional<Values> Fold(const Node& node);
  // Moves the nodes of a body into the current graph. Its parameters must be unused.
  void Inline(Graph& body);
  // One more than the highest node id.
  uint32_t node_count() const;
  Node& node(uint32_t id) const;

  // A size that is fixed during one run of the current graph. Only inputs' sizes have names.
  Dim NewSymbol(std::string name = {});
  // A number; the name of a symbol that stands alone and has one; else "?".
  std::string NameOf(const Dim& dim) const;
  // `type` without the symbols that mean nothing in `graph`.
  Type SeenFrom(const Graph& graph, Type type) const;

  Origin NewOrigin(Source source);
  // In constant time. The sources of `a` come first.
  Origin Merge(Origin a, Origin b);
  // Each once; at most `most` of them.
  std::vector<const Source*> SourcesOf(Origin origin, size_t most = SIZE_MAX) const;
  // `diagnostic`, naming the TensorFlow node that `node` chiefly came from.
  Diagnostic About(const Node& node, Diagnostic diagnostic) const;

  // Findings so far. An error among them refuses the model at the end of the stage.
  Diagnostics diagnostics;

 private:
  friend class BuildScope;
  friend class Graph;
  struct Storage;

  std::unique_ptr<Storage> storage_;
  Graph* current_graph_ = nullptr;
  Origin current_origin_ = 0;
  uint32_t walks_ = 0;
};

// While it lives, new nodes go into the given graph and have the given origin.
class BuildScope {
 public:
  BuildScope(Graph& graph, Origin origin);
  // Keeps the current origin.
  explicit BuildScope(Graph& graph);
  // For nodes that will take the place of `node`.
  explicit BuildScope(const Node& node);
  BuildScope(const BuildScope&) = delete;
  BuildScope& operator=(const BuildScope&) = delete;
  ~BuildScope();

 private:
  Module& module_;
  Graph* outer_graph_;
  Origin outer_origin_;
};

}  // namespace thaw
