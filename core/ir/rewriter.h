// Rules, and the worklist that applies them.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/module.h"

namespace thaw {

class Rewriter;

// A rule decides first and edits last. It returns whether it changed the graph; nodes that it built
// and left unused go by themselves. New nodes go into the graph of `node`, with its origin.
struct Rule {
  std::string_view name;
  // The ops that it looks at; when empty, all.
  std::vector<const OpDef*> ops;
  bool (*apply)(Node& node, Rewriter& rewriter);
};

using RuleCounts = std::map<std::string, int64_t, std::less<>>;

// Applies rules until none fires. Besides, it erases unused nodes, and where an operand changed
// infers types again and folds constants. Each node is looked at again only when something beside
// it changed.
class Rewriter {
 public:
  // Adds to `counts` how often each rule fired. Earlier rules go first.
  static void Run(Module& module, std::span<const Rule> rules, RuleCounts& counts);

  // Each returns true. The replacement inherits the origins of the nodes that this leaves unused.
  // A null replacement leaves that result as it is.
  bool Replace(Node& node, const Values& replacements);
  bool Replace(Node& node, Value replacement);
  bool Replace(Value value, Value replacement);
  bool SetInput(Node& node, int index, Value value);

  // Returns false. The reason is for whoever reads the rule.
  static bool Decline(std::string_view /*reason*/) { return false; }

 private:
  explicit Rewriter(Module& module) : module_(module) {}

  void Push(Node& node);
  void PushStale(Node& node);
  void PushUsers(Value value);
  void Redirect(Value value, Value replacement);
  void EraseIfUnused(Node& root, Node* heir);
  bool Refresh(Node& node);

  Module& module_;
  std::vector<Node*> worklist_;
  size_t next_ = 0;
  std::vector<uint8_t> flags_;  // By node id.
  uint32_t first_new_node_ = 0;
};

}  // namespace thaw
