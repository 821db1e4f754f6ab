#include "core/tf_parser/array_order.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/text.h"

namespace thaw::tf {
namespace {

// The nodes that the searches of one graph visit at most.
constexpr int64_t kMostVisits = int64_t{1} << 27;

enum class Access : uint8_t { kNone, kMake, kRead, kWrite, kClose };

Access AccessOf(const FlowNode& node) {
  constexpr std::string_view kPrefix = "TensorArray";
  if (node.def == nullptr || !node.def->op.starts_with(kPrefix)) return Access::kNone;
  std::string_view verb = node.def->op.substr(kPrefix.size());
  if (verb.ends_with("V2") || verb.ends_with("V3")) verb.remove_suffix(2);
  if (verb.empty()) return Access::kMake;
  if (verb == "Close" || node.data_inputs == 0) return Access::kClose;
  const bool writes = verb == "Write" || verb == "Scatter" || verb == "Unpack" || verb == "Split";
  return writes ? Access::kWrite : Access::kRead;
}

bool HandsOn(const FlowNode& node) {
  return node.def != nullptr && node.data_inputs > 0 &&
         (node.role != Role::kPlain || node.def->op == "Identity" || node.def->op == "RefIdentity");
}

// How many more loops lie around a node than around its inputs.
int LoopsEntered(const FlowNode& node) {
  if (node.role == Role::kEnter) return 1;
  return node.role == Role::kExit ? -1 : 0;
}

class OrderCheck {
 public:
  OrderCheck(const FlowGraph& graph, std::span<const int> nodes)
      : graph_(graph), sources_(graph.size()), marks_(graph.size()) {
    for (const int node : nodes) NoteSource(node);
    for (const int node : nodes) {
      const Access access = AccessOf(graph[node]);
      if (access == Access::kMake) arrays_[{node, 0}];
      if (access != Access::kRead && access != Access::kWrite) continue;
      const Source handle = SourceOf(graph[node].inputs[0]);
      Array& array = arrays_[handle.edge];
      if (access == Access::kWrite) array.writes.push_back(node);
      if (access == Access::kRead) array.reads.push_back({node, handle.loops});
    }
    for (const int node : nodes) NoteCall(node);
  }

  void Run() {
    for (const auto& [handle, array] : arrays_) {
      if (array.writes.empty()) continue;
      for (const Read& read : array.reads) {
        // The writes of this trip, and then those of earlier trips of each loop around the read.
        for (int loops = 0; loops <= read.loops; ++loops) Check(read.node, array.writes, loops);
      }
    }
  }

 private:
  // Where a tensor is made, and how many loops it has entered since.
  struct Source {
    Edge edge = {.node = -1};
    int loops = 0;
  };
  struct Read {
    int node;
    int loops;
  };
  struct Array {
    std::vector<int> writes;
    std::vector<Read> reads;
  };

  Source SourceOf(Edge edge) const {
    return sources_[edge.node].edge.node < 0 ? Source{edge} : sources_[edge.node];
  }

  void NoteSource(int index) {
    const FlowNode& node = graph_[index];
    if (!HandsOn(node)) return;
    const bool skips_back_edge =
        node.data_inputs > 1 && graph_[node.inputs[0].node].role == Role::kNextIteration;
    sources_[index] = SourceOf(node.inputs[skips_back_edge ? 1 : 0]);
    sources_[index].loops += LoopsEntered(node);
  }

  // A function that is given an array may both read and write it.
  void NoteCall(int index) {
    const FlowNode& node = graph_[index];
    if (HandsOn(node) || AccessOf(node) != Access::kNone) return;
    for (int i = 0; i < node.data_inputs; ++i) {
      const Source source = SourceOf(node.inputs[i]);
      const auto found = arrays_.find(source.edge);
      if (found == arrays_.end()) continue;
      found->second.writes.push_back(index);
      found->second.reads.push_back({index, source.loops});
    }
  }

  // The inputs that may carry an array's flow.
  static std::span<const Edge> FlowInputs(const FlowNode& node) {
    const std::span<const Edge> data = std::span(node.inputs).first(node.data_inputs);
    if (node.role == Role::kSwitch) return data.first(std::min<size_t>(data.size(), 1));
    return AccessOf(node) == Access::kNone || data.empty() ? data : data.last(1);
  }

  // Marks what `start` waits for, going back through earlier trips of the innermost `loops` loops
  // around it, and gives the mark.
  int64_t MarkEarlier(int start, int loops, bool by_flow) {
    struct Visit {
      int node;
      int depth;
      // Loops deeper than this have made their earlier trips.
      int floor;
    };
    const int64_t mark = ++searches_;
    for (std::vector<Visit> open = {{start, 0, -loops}}; !open.empty();) {
      const Visit visit = open.back();
      const FlowNode& node = graph_[visit.node];
      open.pop_back();
      if (++visits_ > kMostVisits) {
        graph_.Reject(start, "the graph has too many TensorArray ops to check their order",
                      Code::kLimitExceeded);
      }
      if (node.role == Role::kNextIteration && visit.depth <= visit.floor) continue;
      const int depth = visit.depth - LoopsEntered(node);
      for (const Edge input : by_flow ? FlowInputs(node) : std::span(node.inputs)) {
        if (std::exchange(marks_[input.node], mark) == mark) continue;
        open.push_back({input.node, depth, std::min(depth, visit.floor)});
      }
    }
    return mark;
  }

  void Check(int read, const std::vector<int>& writes, int loops) {
    const int64_t seen = MarkEarlier(read, loops, /*by_flow=*/true);
    std::vector<int> unseen = writes;
    visits_ += std::ssize(writes);
    std::erase_if(unseen, [&](int write) { return write == read || marks_[write] == seen; });
    if (unseen.empty()) return;
    const int64_t earlier = MarkEarlier(read, loops, /*by_flow=*/false);
    for (const int write : unseen) {
      if (marks_[write] != earlier) continue;
      graph_.Reject(read,
                    Cat("it runs after the write '", graph_[write].def->name,
                        "' to its TensorArray, but takes a flow from before that; use the array "
                        "that the write returns"),
                    Code::kUnsupportedForm);
    }
  }

  const FlowGraph& graph_;
  // By node: the source of what it hands on.
  std::vector<Source> sources_;
  std::map<Edge, Array> arrays_;
  std::vector<int64_t> marks_;
  int64_t searches_ = 0;
  int64_t visits_ = 0;
};

}  // namespace

void CheckArrayOrder(const FlowGraph& graph, std::span<const int> nodes) {
  const auto uses_array = [&](int node) { return AccessOf(graph[node]) != Access::kNone; };
  if (std::any_of(nodes.begin(), nodes.end(), uses_array)) OrderCheck(graph, nodes).Run();
}

}  // namespace thaw::tf
