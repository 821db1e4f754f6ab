#include "core/tf_parser/schedule.h"

#include <algorithm>
#include <iterator>

#include "absl/container/flat_hash_map.h"
#include "core/base/text.h"
#include "core/tf_parser/array_order.h"
#include "core/tf_parser/regions.h"

namespace thaw::tf {
namespace {

enum class Mark : uint8_t { kUnseen, kOpen, kDone };

// Depth-first search without recursion. `enter(edge)` names the node to visit for an edge, or -1;
// `needs(node)` gives the edges that it waits for; `finish(node)` hears it after those.
template <typename Marks, typename Enter, typename Needs, typename Finish>
void PostOrder(const FlowGraph& graph, const Edges& roots, Marks& marks, Enter enter, Needs needs,
               Finish finish) {
  struct Visit {
    int node;
    std::span<const Edge> waiting;
  };
  std::vector<Visit> stack = {{-1, roots}};
  while (!stack.empty()) {
    Visit& visit = stack.back();
    if (visit.waiting.empty()) {
      if (visit.node >= 0) {
        marks[visit.node] = Mark::kDone;
        finish(visit.node);
      }
      stack.pop_back();
      continue;
    }
    const Edge edge = visit.waiting.front();
    visit.waiting = visit.waiting.subspan(1);
    const int node = enter(edge);
    if (node < 0 || marks[node] == Mark::kDone) continue;
    if (marks[node] == Mark::kOpen) {
      graph.Reject(node,
                   Cat("the graph has a cycle: the node depends on itself, through '",
                       graph[visit.node].def->name, "'"),
                   Code::kCycle);
    }
    marks[node] = Mark::kOpen;
    stack.push_back({node, needs(node)});
  }
}

class Scheduler {
 public:
  Scheduler(FlowGraph& graph, Edges fed) : graph_(graph), fed_(std::move(fed)) {
    std::sort(fed_.begin(), fed_.end());
    for (const Edge edge : fed_) fed_nodes_.push_back(edge.node);
  }

  Schedule Make(const Edges& roots, int max_nesting) && {
    for (const Edge root : roots) graph_.MarkUsed(root);
    const std::vector<int> order = NeededNodes(roots);
    CheckArrayOrder(graph_, order);
    if (graph_.has_control_flow()) {
      regions_ = FindRegions(graph_, order, fed_, max_nesting);
      Edges outside;
      schedule_.main = BlockOf(roots, 0, outside);
    } else {
      schedule_.main.results = roots;
      for (const int node : order) schedule_.main.steps.push_back({node});
    }
    return std::move(schedule_);
  }

 private:
  struct Construct {
    Step step;
    Edges needs;
  };

  // As in TensorFlow, waiting for a node that is fed does not run it.
  bool IsGiven(Edge edge) const {
    if (graph_[edge.node].def == nullptr) return true;
    return edge.output == Edge::kControl
               ? std::binary_search(fed_nodes_.begin(), fed_nodes_.end(), edge.node)
               : std::binary_search(fed_.begin(), fed_.end(), edge);
  }

  // Each after its inputs, but for those from NextIteration.
  std::vector<int> NeededNodes(Edges roots) {
    std::vector<int> order;
    std::vector<Mark> marks(graph_.size());
    while (!roots.empty()) {
      Edges back_edges;
      const auto enter = [&](Edge edge) {
        if (IsGiven(edge)) return -1;
        if (graph_[edge.node].role != Role::kNextIteration) return edge.node;
        if (marks[edge.node] == Mark::kUnseen) {
          marks[edge.node] = Mark::kOpen;
          const Edges& inputs = graph_.Resolve(edge.node).inputs;
          back_edges.insert(back_edges.end(), inputs.begin(), inputs.end());
          next_iterations_.push_back(edge.node);
        }
        return -1;
      };
      PostOrder(
          graph_, roots, marks, enter,
          [&](int node) { return std::span(graph_.Resolve(node).inputs); },
          [&](int node) { order.push_back(node); });
      roots = std::move(back_edges);
    }
    order.insert(order.end(), next_iterations_.begin(), next_iterations_.end());
    return order;
  }

  // The steps within `region` that `results` need. What they need from further out joins `outside`.
  Block BlockOf(const Edges& results, int region, Edges& outside) {
    Block block = {.results = results};
    absl::flat_hash_map<int, Mark> marks;
    const auto enter = [&](Edge edge) {
      if (IsGiven(edge)) return -1;
      const FlowNode& node = graph_[edge.node];
      const int home = regions_.region_of[edge.node];
      if (!regions_.Encloses(region, home)) {
        outside.push_back(edge);
        return -1;
      }
      if (IsLoopMerge(graph_, node)) {
        if (home == region) return -1;
        graph_.Reject(edge.node,
                      "a tensor inside its loop is an input or output, or is used outside the loop",
                      Code::kUnsupportedForm);
      }
      const int construct = regions_.construct_of[edge.node];
      if (construct < 0) return edge.node;
      return node.role == Role::kExit ? regions_.loops[construct].exits[0]
                                      : regions_.conditionals[construct].merges[0];
    };
    const auto needs = [&](int index) -> std::span<const Edge> {
      if (regions_.construct_of[index] >= 0) return ConstructOf(index).needs;
      const FlowNode& node = graph_[index];
      // The body runs only where the condition holds, and need not compute it.
      return std::span(node.inputs).first(IsLoopSwitch(graph_, node) ? 1 : node.inputs.size());
    };
    PostOrder(graph_, results, marks, enter, needs, [&](int node) {
      block.steps.push_back(regions_.construct_of[node] < 0 ? Step{node} : ConstructOf(node).step);
    });
    return block;
  }

  const Construct& ConstructOf(int node) {
    if (const auto found = constructs_.find(node); found != constructs_.end()) {
      if (found->second == nullptr)
        graph_.Reject(node, "its branches or loop depend on themselves", Code::kCycle);
      return *found->second;
    }
    constructs_[node] = nullptr;
    auto construct = std::make_unique<Construct>(Construct{.step = {node}});
    const int index = regions_.construct_of[node];
    if (graph_[node].role == Role::kExit) {
      construct->step.loop = MakeLoop(regions_.loops[index], construct->needs);
    } else {
      construct->step.branch = MakeBranch(regions_.conditionals[index], construct->needs);
    }
    return *(constructs_[node] = std::move(construct));
  }

  const BranchStep* MakeBranch(const Conditional& conditional, Edges& needs) {
    const Choice& choice = regions_.choices[conditional.choice];
    BranchStep step = {choice.selector, choice.is_boolean, conditional.merges};
    needs.push_back(choice.selector);
    const std::vector<Regions::Arm>& arms = regions_.arms_of[conditional.merges[0]];
    Edges awaited;
    for (const int merge : conditional.merges) {
      const FlowNode& node = graph_[merge];
      awaited.insert(awaited.end(), node.inputs.begin() + node.data_inputs, node.inputs.end());
    }
    for (size_t arm = 0; arm < arms.size(); ++arm) {
      Edges results;
      for (const int merge : conditional.merges) {
        results.push_back(graph_[merge].inputs[regions_.arms_of[merge][arm].input]);
      }
      // What a Merge waits for within a branch runs only with that branch.
      const auto lies_here = [&](Edge edge) {
        return regions_.Encloses(arms[arm].region, regions_.region_of[edge.node]);
      };
      Edges roots = results;
      std::copy_if(awaited.begin(), awaited.end(), std::back_inserter(roots), lies_here);
      std::erase_if(awaited, lies_here);
      step.arms.push_back({BlockOf(roots, arms[arm].region, needs).steps, std::move(results)});
    }
    needs.insert(needs.end(), awaited.begin(), awaited.end());
    return schedule_.branches.emplace_back(std::make_unique<BranchStep>(std::move(step))).get();
  }

  // The node whose value `edge` is, by way of that output of a loop's Switch; else -1.
  int MergeBehind(Edge edge, int switch_output) {
    const Edge source = graph_.SkipIdentities(edge);
    const FlowNode& node = graph_[source.node];
    const bool fits = node.resolved && IsLoopSwitch(graph_, node) && source.output == switch_output;
    return fits ? node.inputs[0].node : -1;
  }

  const LoopStep* MakeLoop(const FrameLoop& loop, Edges& needs) {
    LoopStep step = {.merges = loop.merges, .exits = loop.exits};
    Edges next_values;
    absl::flat_hash_map<int, int> variable_of;
    for (const int merge : loop.merges) {
      const Edges& inputs = graph_[merge].inputs;
      const int first = graph_[inputs[0].node].role == Role::kEnter ? 0 : 1;
      if (!regions_.Encloses(loop.frame, regions_.region_of[inputs[1 - first].node])) {
        graph_.Reject(merge, "its NextIteration lies outside its frame");
      }
      variable_of[merge] = static_cast<int>(step.initial.size());
      step.initial.push_back(inputs[first]);
      next_values.push_back(inputs[1 - first]);
      step.invariant.push_back(MergeBehind(graph_[inputs[1 - first].node].inputs[0], 1) == merge);
    }
    needs = step.initial;
    step.condition = BlockOf({{loop.loop_cond, 0}}, loop.frame, needs);
    step.body = BlockOf(next_values, loop.frame, needs);
    for (const int exit : loop.exits) {
      const auto variable = variable_of.find(MergeBehind(graph_[exit].inputs[0], 0));
      if (variable == variable_of.end())
        graph_.Reject(exit, "it does not give a variable of its loop");
      step.exit_variables.push_back(variable->second);
    }
    return schedule_.loops.emplace_back(std::make_unique<LoopStep>(std::move(step))).get();
  }

  FlowGraph& graph_;
  Edges fed_;
  std::vector<int> fed_nodes_;
  std::vector<int> next_iterations_;
  Regions regions_;
  // By their first Merge or Exit. Null while one is being made.
  absl::flat_hash_map<int, std::unique_ptr<Construct>> constructs_;
  Schedule schedule_;
};

}  // namespace

std::span<const int> Step::nodes() const {
  if (branch != nullptr) return branch->merges;
  return loop != nullptr ? std::span<const int>(loop->exits) : std::span(&node, 1);
}

Schedule MakeSchedule(FlowGraph& graph, const Edges& roots, Edges fed, int max_nesting) {
  return Scheduler(graph, std::move(fed)).Make(roots, max_nesting);
}

}  // namespace thaw::tf
