#include "core/tf_parser/regions.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "core/base/text.h"

namespace thaw::tf {
namespace {

class RegionFinder {
 public:
  RegionFinder(FlowGraph& graph, const Edges& fed, int max_nesting)
      : graph_(graph),
        fed_(fed),
        max_nesting_(max_nesting),
        entered_(graph.size()),
        copied_(graph.size()) {
    found_.region_of.resize(graph.size());
    found_.construct_of.assign(graph.size(), -1);
    found_.arms_of.resize(graph.size());
  }

  Regions Find(const std::vector<int>& order) && {
    for (const int node : order) Place(node);
    // A frame may have moved inwards since the regions within it were found.
    for (const Region& region : found_.regions) CheckDepth(region);
    GroupMerges();
    for (const FrameLoop& loop : found_.loops) {
      if (loop.loop_cond < 0 && !loop.exits.empty())
        graph_.Reject(loop.exits[0], "its loop has no LoopCond");
    }
    return std::move(found_);
  }

 private:
  bool IsFed(Edge edge) const { return std::binary_search(fed_.begin(), fed_.end(), edge); }

  void CheckDepth(const Region& region) const {
    int depth = 1;
    for (int outer = region.parent; outer != 0; outer = found_.regions[outer].parent) {
      // A loop takes two regions: its frame, and its body.
      if (++depth <= 2 * max_nesting_) continue;
      graph_.Reject(region.entrance,
                    Cat("branches and loops are nested more than ", max_nesting_, " deep"),
                    Code::kLimitExceeded);
    }
  }

  int NewRegion(const Region& region) {
    CheckDepth(region);
    found_.regions.push_back(region);
    return static_cast<int>(found_.regions.size()) - 1;
  }

  // The region in which the tensor exists.
  int RegionOf(Edge edge) {
    if (IsFed(edge)) return 0;
    const Role role = graph_[edge.node].role;
    if (role == Role::kEnter) return entered_[edge.node];
    const int outer = found_.region_of[edge.node];
    if (role != Role::kSwitch || edge.output == Edge::kControl) return outer;
    const int choice = entered_[edge.node];
    const auto [branch, is_new] = branches_.try_emplace({choice, edge.output});
    if (is_new) {
      branch->second = NewRegion(
          {.parent = outer, .entrance = edge.node, .choice = choice, .branch = edge.output});
    }
    return branch->second;
  }

  int Innermost(int node, int a, int b) const {
    if (found_.Encloses(a, b)) return b;
    if (found_.Encloses(b, a)) return a;
    graph_.Reject(node, "its inputs come from different branches or loops", Code::kUnsupportedForm);
  }

  // The frame that a region lies in; 0 for none.
  int FrameOf(int region) const {
    while (region != 0 && found_.regions[region].loop < 0) region = found_.regions[region].parent;
    return region;
  }

  FrameLoop& LoopAround(int node, int region) {
    const int frame = FrameOf(region);
    if (frame == 0) graph_.Reject(node, "it lies in no loop's frame");
    return found_.loops[found_.regions[frame].loop];
  }

  void Place(int index) {
    const FlowNode& node = graph_[index];
    if (node.role == Role::kMerge && node.data_inputs > 1) {
      return IsLoopMerge(graph_, node) ? PlaceLoopMerge(index) : PlaceBranchMerge(index);
    }
    int region = 0;
    for (const Edge input : node.inputs) {
      if (graph_[input.node].role == Role::kNextIteration && !IsFed(input)) {
        graph_.Reject(index, "only the Merge of a loop may follow a NextIteration");
      }
      region = Innermost(index, region, RegionOf(input));
    }
    found_.region_of[index] = region;
    if (node.def->op == "Identity" && node.data_inputs == 1) {
      copied_[index] = SourceOf(node.inputs[0]);
    } else if (node.role == Role::kSwitch) {
      entered_[index] = ChoiceOf(index, region);
    } else if (node.role == Role::kEnter) {
      entered_[index] = FrameEntered(index, region);
    } else if (node.role == Role::kLoopCond) {
      FrameLoop& loop = LoopAround(index, region);
      if (loop.loop_cond >= 0) graph_.Reject(index, "its frame has two LoopCond nodes");
      loop.loop_cond = index;
    } else if (node.role == Role::kExit) {
      FrameLoop& loop = LoopAround(index, region);
      loop.exits.push_back(index);
      found_.region_of[index] = found_.regions[loop.frame].parent;
      found_.construct_of[index] = found_.regions[loop.frame].loop;
    }
  }

  // `edge`, or what it copies through Identity nodes that are not fed.
  Edge SourceOf(Edge edge) const { return IsFed(edge) ? edge : copied_[edge.node].value_or(edge); }

  int ChoiceOf(int index, int region) {
    const FlowNode& node = graph_[index];
    Edge source = SourceOf(node.inputs[1]);
    // Tools that fold constants give each Switch its own copy of the predicate.
    std::string_view constant;
    const NodeDef* def = graph_[source.node].def;
    if (def != nullptr && def->op == "Const" && !IsFed(source)) {
      if (const AttrValue* value = FindAttr(def->attrs, "value")) {
        constant = value->wire();
        source = {};
      }
    }
    const auto [choice, is_new] = choices_.try_emplace(
        {region, source.node, source.output, constant}, static_cast<int>(found_.choices.size()));
    if (is_new) found_.choices.push_back({node.inputs[1], node.def->op != "_SwitchN"});
    return choice->second;
  }

  int FrameEntered(int index, int region) {
    const AttrValue* name = FindAttr(graph_[index].def->attrs, "frame_name");
    if (name == nullptr) graph_.Reject(index, "it names no frame");
    const auto [frame, is_new] = frames_.try_emplace({FrameOf(region), name->String()});
    if (is_new) {
      frame->second = NewRegion(
          {.parent = region, .entrance = index, .loop = static_cast<int>(found_.loops.size())});
      found_.loops.push_back({.frame = frame->second});
    }
    // A constant may enter from further out than the loop's other inputs.
    int& parent = found_.regions[frame->second].parent;
    parent = Innermost(index, parent, region);
    return frame->second;
  }

  void PlaceLoopMerge(int index) {
    const FlowNode& node = graph_[index];
    const auto has_role = [&](int input, Role role) {
      return graph_[node.inputs[input].node].role == role && !IsFed(node.inputs[input]);
    };
    const int first = has_role(0, Role::kEnter) ? 0 : 1;
    if (node.data_inputs != 2 || !has_role(first, Role::kEnter) ||
        !has_role(1 - first, Role::kNextIteration)) {
      graph_.Reject(index, "the Merge of a loop needs one Enter and one NextIteration");
    }
    found_.region_of[index] = RegionOf(node.inputs[first]);
    LoopAround(index, found_.region_of[index]).merges.push_back(index);
  }

  void PlaceBranchMerge(int index) {
    const FlowNode& node = graph_[index];
    std::vector<Regions::Arm> arms(node.data_inputs, {-1, -1});
    const int first_region = RegionOf(node.inputs[0]);
    const int choice = found_.regions[first_region].choice;
    for (int input = 0; input < node.data_inputs; ++input) {
      const int region = RegionOf(node.inputs[input]);
      const int branch = found_.regions[region].branch;
      if (choice < 0 || found_.regions[region].choice != choice || branch >= node.data_inputs ||
          arms[branch].region >= 0) {
        graph_.Reject(index, "its inputs are not the branches of one condition",
                      Code::kUnsupportedForm);
      }
      arms[branch] = {region, input};
    }
    found_.region_of[index] = found_.regions[arms[0].region].parent;
    found_.arms_of[index] = std::move(arms);
    branch_merges_.push_back(index);
  }

  // A constant or a pivot may be built in any number of Ifs, so sharing one joins nothing.
  bool IsFree(const FlowNode& node) const {
    const auto is_pivot = [&](const FlowNode& other) {
      return other.def != nullptr && other.def->op == "Identity" && other.inputs.size() == 1 &&
             graph_[other.inputs[0].node].role == Role::kSwitch;
    };
    return is_pivot(node) || (node.def->op == "Const" &&
                              std::all_of(node.inputs.begin(), node.inputs.end(), [&](Edge input) {
                                return is_pivot(graph_[input.node]);
                              }));
  }

  void GroupMerges() {
    std::vector<int> leader(branch_merges_.size());
    std::iota(leader.begin(), leader.end(), 0);
    const auto find_leader = [&](int merge) {
      while (leader[merge] != merge) merge = leader[merge] = leader[leader[merge]];
      return merge;
    };
    // By branch and node: the first Merge that needs it.
    absl::flat_hash_map<std::pair<int, int>, int> first_user;
    for (int merge = 0; merge < std::ssize(branch_merges_); ++merge) {
      const int index = branch_merges_[merge];
      for (const Regions::Arm arm : found_.arms_of[index]) {
        const Edges& inputs = graph_[index].inputs;
        Edges stack(inputs.begin() + graph_[index].data_inputs, inputs.end());
        stack.push_back(inputs[arm.input]);
        while (!stack.empty()) {
          const Edge edge = stack.back();
          stack.pop_back();
          if (IsFed(edge) || !found_.Encloses(arm.region, found_.region_of[edge.node])) continue;
          const FlowNode& node = graph_[edge.node];
          const auto [user, is_new] = first_user.try_emplace({arm.region, edge.node}, merge);
          if (is_new) {
            stack.insert(stack.end(), node.inputs.begin(), node.inputs.end());
          } else if (!IsFree(node)) {
            leader[find_leader(merge)] = find_leader(user->second);
          }
        }
      }
    }
    std::vector<int> conditional_of(branch_merges_.size(), -1);
    for (int merge = 0; merge < std::ssize(branch_merges_); ++merge) {
      const int index = branch_merges_[merge];
      int& conditional = conditional_of[find_leader(merge)];
      if (conditional < 0) {
        conditional = static_cast<int>(found_.conditionals.size());
        found_.conditionals.push_back({found_.regions[found_.arms_of[index][0].region].choice});
      }
      std::vector<int>& merges = found_.conditionals[conditional].merges;
      merges.push_back(index);
      if (found_.arms_of[index].size() != found_.arms_of[merges[0]].size()) {
        graph_.Reject(index, "it leaves out a branch of its condition");
      }
      found_.construct_of[index] = conditional;
    }
  }

  FlowGraph& graph_;
  const Edges& fed_;
  int max_nesting_;
  Regions found_;
  // By node: the frame of an Enter, or the choice of a Switch.
  std::vector<int> entered_;
  // By Identity node: its source.
  std::vector<std::optional<Edge>> copied_;
  std::vector<int> branch_merges_;
  absl::flat_hash_map<std::pair<int, int>, int> branches_;
  absl::flat_hash_map<std::pair<int, std::string_view>, int> frames_;
  absl::flat_hash_map<std::tuple<int, int, int, std::string_view>, int> choices_;
};

}  // namespace

bool Regions::Encloses(int outer, int inner) const {
  while (inner != outer && inner != 0) inner = regions[inner].parent;
  return inner == outer;
}

bool IsLoopMerge(const FlowGraph& graph, const FlowNode& node) {
  return node.role == Role::kMerge &&
         std::any_of(node.inputs.begin(), node.inputs.end(),
                     [&](Edge input) { return graph[input.node].role == Role::kNextIteration; });
}

bool IsLoopSwitch(const FlowGraph& graph, const FlowNode& node) {
  return node.role == Role::kSwitch && graph[node.inputs[1].node].role == Role::kLoopCond;
}

Regions FindRegions(FlowGraph& graph, const std::vector<int>& order, const Edges& fed,
                    int max_nesting) {
  return RegionFinder(graph, fed, max_nesting).Find(order);
}

}  // namespace thaw::tf
