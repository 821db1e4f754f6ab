// Dividing a graph into a few groups by its nodes' names, so that it can be drawn.
#pragma once

#include <string>
#include <vector>

namespace thaw {

struct NamedNode {
  std::string name;
  std::string op;
  // The positions of the nodes that it takes tensors from.
  std::vector<int> sources;
  // An input or an output of the model.
  bool is_end = false;
  bool is_refused = false;
};

struct ScopeGroup {
  // A node or a name scope; "net/block1_*" for neighbouring scopes whose names start alike; or
  // "net/first … last" for any other run of them.
  std::string name;
  // Positions, ascending.
  std::vector<int> nodes;
};

inline constexpr int kMaxScopeGroups = 64;

// Opens the largest scopes for as long as a picture has room. `nodes` should come in an order in
// which they can run; the groups then come in the order of their last nodes.
std::vector<ScopeGroup> GroupByScope(const std::vector<NamedNode>& nodes);

}  // namespace thaw
