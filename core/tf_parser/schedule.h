// The order in which a graph's nodes are translated, with its control flow nested.
#pragma once

#include <memory>
#include <vector>

#include "core/tf_parser/flow_graph.h"

namespace thaw::tf {

struct BranchStep;
struct LoopStep;

// A node; or a conditional or loop, for which `node` is one of its Merge or Exit nodes.
struct Step {
  int node = 0;
  const BranchStep* branch = nullptr;
  const LoopStep* loop = nullptr;

  // The nodes whose outputs it gives.
  std::span<const int> nodes() const;
};

// Steps in an order that respects data and control edges, and the tensors that they give.
struct Block {
  std::vector<Step> steps;
  Edges results;
};

struct BranchStep {
  // A bool that picks arm 0 or 1, or else the number of the arm.
  Edge selector;
  bool is_boolean = true;
  std::vector<int> merges;
  // Each has a result for each Merge.
  std::vector<Block> arms;
};

struct LoopStep {
  // For each variable: the Merge that stands for it in the blocks, and its first value.
  std::vector<int> merges;
  Edges initial;
  // Whether the body gives it back unchanged.
  std::vector<bool> invariant;
  Block condition;
  Block body;
  std::vector<int> exits;
  std::vector<int> exit_variables;
};

struct Schedule {
  Block main;
  std::vector<std::unique_ptr<BranchStep>> branches;
  std::vector<std::unique_ptr<LoopStep>> loops;
};

// The steps that `roots` need, given the tensors in `fed`. Refuses a cycle or a missing input.
Schedule MakeSchedule(FlowGraph& graph, const Edges& roots, Edges fed, int max_nesting);

}  // namespace thaw::tf
