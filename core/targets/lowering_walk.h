// The order in which a target lowers nodes: from the results to the inputs, so that only what its
// own nodes use is lowered, and each lowering sees its operands as the IR has them.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/module.h"

namespace thaw {

class LoweringWalk {
 public:
  LoweringWalk(const LoweringWalk&) = delete;
  LoweringWalk& operator=(const LoweringWalk&) = delete;
  virtual ~LoweringWalk() = default;

 protected:
  // `target_op` is the op of the target's own nodes, which stay as they are.
  LoweringWalk(Module& module, const OpDef& target_op) : module_(module), target_op_(target_op) {}

  // What stands for the results of a node, or nothing if it stays. New nodes go beside it, and are
  // lowered in their turn. A refusal becomes a finding.
  virtual Values Replacements(const Node& node) = 0;
  // Called for each node that stays or was refused, once all that it needs is lowered.
  virtual void Keep(Node& node) = 0;
  // The node whose bodies `node` runs.
  virtual const Node* OwnerOfBodies(const Node& node) const { return &node; }

  // Lowers all that `root` needs, and gives what stands for it.
  Value Visit(Value root);
  // What stands for a value that was visited.
  Value Final(Value value);
  // Adds each finding once to the module's diagnostics. False if any node was refused or passed
  // over.
  bool Finish();

  Module& module() const { return module_; }
  Diagnostics& findings() { return findings_; }

 private:
  enum class Stage : uint8_t { kNew, kOpen, kDone };
  struct State {
    Stage stage = Stage::kNew;
    int generation = 0;
    // Empty for a node that stays.
    Values replacements;
  };

  State& StateOf(const Node& node);
  Values Needs(const Node& node);
  void Open(Node& node);
  void Close(Node& node);

  Module& module_;
  const OpDef& target_op_;
  std::vector<State> states_;  // By node id.
  Diagnostics findings_;
  bool complete_ = true;
};

}  // namespace thaw
