// Sets of nodes that are treated as one: a function, a continuation, or a part of a split model.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/ir/graph.h"

namespace thaw {

// Nodes of one graph, each after those that it needs. Never a constant or a parameter. A node with
// bodies stands for all that is in them.
using Region = std::vector<const Node*>;

// What crosses the edge of a region. Each value is listed once.
struct Border {
  // In the order of first use. No constants.
  Values inputs;
  // The constants that the region uses, in the same order.
  Values constants;
  // What other nodes use, or the graph gives.
  Values outputs;
};

// The rest of a graph, as seen from a convex region.
struct Surroundings {
  // What the region needs, and all else.
  Region before;
  Region after;
};

// A stretch of a graph that ends where control leaves it.
struct Segment {
  Region nodes;
  // The node that runs after `nodes`. Null in the last segment, which ends with the results.
  const Node* exit = nullptr;
  // What exists before `exit` and is used after it, by later segments or as a result: parameters,
  // values of enclosing graphs and results of earlier nodes. No constants, and none of the results
  // of `exit`. In the order of their ids.
  Values live;
};

// Who needs whom among the nodes of one graph. It edits nothing, and is out of date after an edit.
class Dataflow {
 public:
  using NodeTest = absl::FunctionRef<bool(const Node&)>;

  // Of the nodes that the results of a main graph or a body need.
  explicit Dataflow(const Graph& graph);
  // Of any nodes in order, such as a target's own. `operands` gives all that a node uses, in its
  // bodies too.
  Dataflow(Region nodes, Values results, absl::FunctionRef<Values(const Node&)> operands);

  const Region& nodes() const { return nodes_; }
  // The inputs of one of nodes(), and then what its bodies capture.
  const Values& OperandsOf(const Node& node) const;

  // Those of `heads` that are among nodes(), and all that they need.
  Region Upstream(const Region& heads) const;
  // The disjoint regions that grow from `heads` along the values for which `binds` holds.
  std::vector<Region> Grow(const Region& heads, absl::FunctionRef<bool(Value)> binds) const;

  // In time proportional to the region.
  Border BorderOf(const Region& region) const;
  // The region with the nodes on paths that leave it and come back. It is convex if there are none.
  Region Hull(const Region& region) const;
  bool IsConvex(const Region& region) const { return Hull(region).size() == region.size(); }
  Surroundings Around(const Region& region) const;

  // Joins those of the disjoint `regions` that share a producer or a consumer, wherever the result
  // is convex.
  std::vector<Region> Merge(std::vector<Region> regions) const;

  // All nodes as a row of steps, each of which needs only earlier ones. A step is one of the
  // disjoint `regions`, or one node outside them. A region that cannot run in one go, since it is
  // not convex or it and another need each other, comes as several steps. Takes linear time.
  struct Step {
    static constexpr int kNoRegion = -1;
    Region nodes;
    // Its position in `regions`.
    int region = kNoRegion;
  };
  std::vector<Step> Schedule(std::span<const Region> regions) const;

  // The same, with the nodes outside the regions gathered into one step for each gap between
  // them. Each runs as late as it can.
  std::vector<Step> Stages(std::span<const Region> regions) const;

  // The nodes of the disjoint `regions` as the fewest convex regions that can run in turns with the
  // nodes outside them.
  std::vector<Region> Waves(std::span<const Region> regions) const;

  // The graph cut at each node for which `is_exit` holds, for a target whose control flow is in
  // continuation style: segment i + 1 is what comes after the exit of segment i, and takes that
  // segment's `live` values and the exit's results. There is always a last segment, perhaps empty.
  std::vector<Segment> Segments(NodeTest is_exit) const;

 private:
  using Positions = std::vector<int>;

  void Index(absl::FunctionRef<Values(const Node&)> operands);
  // -1 for a node that is not among nodes().
  int PositionOf(const Node& node) const;
  Positions PositionsOf(const Region& region) const;
  Region At(Positions positions) const;
  // `from` and all that `edges` lead to, as far as they lie within [first, last].
  static Positions Reach(Positions from, const std::vector<Positions>& edges, int first, int last);

  Region nodes_;
  Values results_;
  std::unordered_map<uint32_t, int> positions_;  // By node id.
  // By position. A producer is listed once for each use, and so is a consumer.
  std::vector<Values> operands_;
  std::vector<Positions> producers_;
  std::vector<Positions> consumers_;
  // By value id: how often it is an operand or a result.
  std::unordered_map<uint64_t, int> use_counts_;
};

}  // namespace thaw
