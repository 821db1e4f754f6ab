// Finds the conditionals and loops that TensorFlow 1 spells with Switch, Merge, Enter and Exit.
#pragma once

#include <vector>

#include "core/tf_parser/flow_graph.h"

namespace thaw::tf {

// Nodes that run under the same conditions: the whole graph (region 0), a branch, or a loop's
// frame.
struct Region {
  int parent = 0;
  // The first Switch or Enter that leads into it.
  int entrance = 0;
  // For a branch: which choice it belongs to, and the Switch output that leads into it.
  int choice = -1;
  int branch = 0;
  // For a frame: its loop.
  int loop = -1;
};

// The Switch nodes of one region that share a predicate.
struct Choice {
  Edge selector;
  bool is_boolean = true;
};

// Merge nodes that become one If, since their branches share nodes.
struct Conditional {
  int choice = 0;
  std::vector<int> merges;
};

struct FrameLoop {
  int frame = 0;
  int loop_cond = -1;
  std::vector<int> merges;
  std::vector<int> exits;
};

struct Regions {
  std::vector<Region> regions = {{}};
  std::vector<Choice> choices;
  std::vector<Conditional> conditionals;
  std::vector<FrameLoop> loops;
  // By node. A Switch, Enter, Merge of branches or Exit runs in the outer region.
  std::vector<int> region_of;
  // By node: the conditional of a Merge of branches, the loop of an Exit, else -1.
  std::vector<int> construct_of;
  // By Merge of branches: for each branch in order, its region and which input it gives.
  struct Arm {
    int region;
    int input;
  };
  std::vector<std::vector<Arm>> arms_of;

  bool Encloses(int outer, int inner) const;
};

// Whether the node is a Merge at the head of a loop, or a Switch on a loop's condition.
bool IsLoopMerge(const FlowGraph& graph, const FlowNode& node);
bool IsLoopSwitch(const FlowGraph& graph, const FlowNode& node);

// `order` holds the needed nodes, each after its inputs but for those from NextIteration. Tensors
// in `fed`, which is sorted, come from outside. Refuses control flow that is not well nested.
Regions FindRegions(FlowGraph& graph, const std::vector<int>& order, const Edges& fed,
                    int max_nesting);

}  // namespace thaw::tf
