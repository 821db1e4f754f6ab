#include "core/targets/onnx/lowered_model.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/base/text.h"
#include "core/ir/ops/control.h"
#include "core/targets/onnx/lower_node.h"

namespace thaw::onnx {
namespace {

// Lowerings that lead to further lowerings this many times over go round in a circle.
constexpr int kMaxGenerations = 64;
// Constants up to this many elements are stored once for each value.
constexpr int64_t kMaxSharedElements = 64;
// A larger constant that repeats one element is left for the runtime to fill.
constexpr int64_t kMaxFilledElements = 4096;

// Walks from the results to the inputs, so that only what the ONNX nodes use is lowered.
class Walk {
 public:
  Walk(Module& module, const TargetOptions& options, int opset)
      : module_(module), options_(options), model_{.opset = opset} {
    for (Lowerings family : AllLowerings()) {
      for (const Lowering& lowering : family) lowerings_[lowering.op] = &lowering;
    }
  }

  LoweredModel Run() && {
    LowerGraph(module_.main());
    absl::flat_hash_set<std::string> seen;
    for (Diagnostic& finding : findings_) {
      if (seen.insert(Cat(finding.node, "\n", finding.message)).second) {
        module_.diagnostics.push_back(std::move(finding));
      }
    }
    return std::move(model_);
  }

 private:
  enum class Stage : uint8_t { kNew, kOpen, kDone };
  struct State {
    Stage stage = Stage::kNew;
    int generation = 0;
    // What stands for the node's results; empty for a node that stays.
    Values replacements;
  };

  State& StateOf(const Node& node) {
    if (node.id() >= states_.size()) states_.resize(module_.node_count());
    return states_[node.id()];
  }

  // What stands for a value whose node is done.
  Value Final(Value value) {
    const Values& replacements = StateOf(value.node()).replacements;
    return replacements.empty() ? value : replacements[value.index()];
  }

  void LowerGraph(Graph& graph) {
    model_.graphs.try_emplace(&graph);
    const Values results = graph.results();
    absl::flat_hash_set<uint64_t> taken;
    Values lowered;
    for (Value result : results) {
      Value value = Visit(result);
      const bool own = value.node().Is(kOnnxNode) && &value.node().graph() == &graph;
      if (!(own && taken.insert(value.id()).second) && !IsInputItself(graph, lowered.size())) {
        value = Visit(Copy(value, graph));
      }
      lowered.push_back(value);
    }
    model_.graphs[&graph].results = std::move(lowered);
  }

  // Whether a result of `graph` is an input of the model under that input's own name.
  bool IsInputItself(const Graph& graph, size_t result) const {
    if (graph.parent() != nullptr) return false;
    const Values& inputs = graph.parameters();
    const Value value = graph.results()[result];
    if (!value.node().Is(op::kParameter)) return false;
    const auto input = std::find(inputs.begin(), inputs.end(), value);
    return module_.input_names[input - inputs.begin()] == module_.output_names[result];
  }

  Value Copy(Value value, Graph& graph) {
    const BuildScope scope(graph, value.node().origin());
    Emitter onnx(value.node(), options_, model_.opset, model_.domains);
    const Type type = value.type();
    if (!type.list || model_.opset >= 14) return onnx.Emit("Identity", {value}, {}, type);
    // Identity takes no sequence yet.
    const Value filler = Constant(module_, Tensor::Zeros(type.dtype, {}));
    const Value longer = onnx.Emit("SequenceInsert", {value, filler}, {}, type);
    return onnx.Emit("SequenceErase", {longer}, {}, type);
  }

  // The node whose bodies an open node has, which may be none.
  const Node* OwnerOfBodies(const Node& node) const {
    const bool has_taken_them = node.Is(kOnnxNode) && node.attrs().Has("_bodies");
    return has_taken_them ? &module_.node(node.attrs().Int("_bodies")) : &node;
  }

  // What must be lowered before an open node is closed. The results of its bodies are among them,
  // so that a row of nodes whose bodies each use the one before does not deepen the call stack.
  Values Needs(const Node& node) {
    if (!StateOf(node).replacements.empty()) return StateOf(node).replacements;
    Values needs = node.inputs();
    for (const Graph* body : OwnerOfBodies(node)->bodies()) {
      const Values& results = body->results();
      needs.insert(needs.end(), results.begin(), results.end());
    }
    return needs;
  }

  // Lowers all that `root` needs.
  Value Visit(Value root) {
    struct Frame {
      Node* node;
      Values needs;
      size_t next = 0;
    };
    std::vector<Frame> stack;
    const auto enter = [&](Node& node) {
      const Stage stage = StateOf(node).stage;
      if (stage == Stage::kOpen) Refuse(Code::kInternal, "a lowering uses its own result");
      if (stage == Stage::kDone) return;
      Open(node);
      stack.push_back({&node, Needs(node)});
    };
    enter(root.node());
    while (!stack.empty()) {
      Node& node = *stack.back().node;
      const Values& needs = stack.back().needs;
      if (stack.back().next < needs.size()) {
        enter(needs[stack.back().next++].node());
      } else {
        Close(node);
        stack.pop_back();
      }
    }
    return Final(root);
  }

  void Open(Node& node) {
    StateOf(node).stage = Stage::kOpen;
    if (node.Is(kOnnxNode) || node.Is(op::kParameter)) return;
    const bool untyped = std::any_of(node.inputs().begin(), node.inputs().end(),
                                     [](Value input) { return input.dtype() == DType::kUnknown; });
    if (node.Is(op::kOpaque) || untyped) {
      model_.complete = false;
      return;
    }
    const uint32_t first_new = module_.node_count();
    const int generation = StateOf(node).generation + 1;
    Values replacements;
    try {
      if (generation > kMaxGenerations) {
        Refuse(Code::kInternal, Cat("the lowering of ", node.op().name, " does not end"));
      }
      replacements = Replacements(node);
    } catch (const Refusal& refusal) {
      findings_.push_back(module_.About(node, refusal.diagnostic()));
      model_.complete = false;
    }
    states_.resize(module_.node_count());
    for (uint32_t id = first_new; id < states_.size(); ++id) states_[id].generation = generation;
    StateOf(node).replacements = std::move(replacements);
  }

  Values Replacements(const Node& node) {
    const BuildScope scope(node);
    Emitter onnx(node, options_, model_.opset, model_.domains);
    if (node.Is(op::kConstant)) return LowerConstant(node.output(), onnx);
    const auto found = lowerings_.find(&node.op());
    Values results = LowerNode(node, found == lowerings_.end() ? nullptr : found->second, onnx,
                               options_.allow_float32, findings_);
    if (results.size() != node.output_count()) {
      Refuse(Code::kInternal, Cat("the lowering of ", node.op().name, " lost a result"));
    }
    return results;
  }

  Values LowerConstant(Value value, Emitter& onnx) {
    const Tensor tensor = *value.constant();
    if (tensor.size() > kMaxFilledElements && tensor.stored_size() == 1) {
      const Tensor element = tensor.Take({}, Ints{0});
      const Value dims = onnx.Vector(tensor.dims());
      if (tensor.dtype() != DType::kBFloat16) {
        return onnx.As("Expand", {Constant(module_, element), dims});
      }
      const Value wide = Constant(module_, element.Cast(DType::kFloat32));
      const Value filled = onnx.Emit("Expand", {wide, dims}, {}, {DType::kFloat32, value.shape()});
      return onnx.As("Cast", {filled}, {{"to", tensor.dtype()}});
    }
    if (tensor.size() <= kMaxSharedElements) {
      const auto [twin, is_first] = small_constants_.try_emplace(tensor.SampledHash(), value);
      if (!is_first && *twin->second.constant() == tensor) return {twin->second};
    }
    model_.constants.push_back(value);
    return {};
  }

  void Close(Node& node) {
    if (node.Is(kOnnxNode)) {
      for (int i = 0; i < node.input_count(); ++i) node.SetInput(i, Final(node.input(i)));
      LowerBodies(*OwnerOfBodies(node));
      model_.graphs[&node.graph()].nodes.push_back(&node);
    } else if (StateOf(node).replacements.empty()) {
      LowerBodies(node);  // Of a node that was passed over, for their own findings.
    } else {
      for (Value& value : StateOf(node).replacements) value = Final(value);
    }
    StateOf(node).stage = Stage::kDone;
  }

  void LowerBodies(const Node& owner) {
    for (Graph* body : owner.bodies()) LowerGraph(*body);
  }

  Module& module_;
  const TargetOptions& options_;
  LoweredModel model_;
  absl::flat_hash_map<const OpDef*, const Lowering*> lowerings_;
  absl::flat_hash_map<uint64_t, Value> small_constants_;
  std::vector<State> states_;  // By node id.
  Diagnostics findings_;
};

}  // namespace

LoweredModel LowerModel(Module& module, const TargetOptions& options) {
  int opset = options.opset == 0 ? kDefaultOpset : options.opset;
  while (true) {
    // Lowerings count a value's uses, so no unused node may be left.
    module.main().Sweep();
    try {
      return Walk(module, options, opset).Run();
    } catch (const Emitter::LaterOpset& later) {
      opset = later.opset;
    }
  }
}

}  // namespace thaw::onnx
