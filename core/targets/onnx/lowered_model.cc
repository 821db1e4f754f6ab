#include "core/targets/onnx/lowered_model.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/ir/ops/control.h"
#include "core/targets/lowering_walk.h"
#include "core/targets/onnx/lower_node.h"

namespace thaw::onnx {
namespace {

// Constants up to this many elements are stored once for each value.
constexpr int64_t kMaxSharedElements = 64;
// From this many elements on, a matrix and its transpose are stored once.
constexpr int64_t kMinTiedElements = 1 << 16;
// A larger constant that repeats one element is left for the runtime to fill.
constexpr int64_t kMaxFilledElements = 4096;

class Walk : public LoweringWalk {
 public:
  Walk(Module& module, const TargetOptions& options, int opset)
      : LoweringWalk(module, kOnnxNode), options_(options), model_{.opset = opset} {
    for (Lowerings family : AllLowerings()) {
      for (const Lowering& lowering : family) lowerings_[lowering.op] = &lowering;
    }
  }

  LoweredModel Run() && {
    LowerGraph(module().main());
    model_.complete = Finish();
    return std::move(model_);
  }

 private:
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
    return module().input_names[input - inputs.begin()] == module().output_names[result];
  }

  Value Copy(Value value, Graph& graph) {
    const BuildScope scope(graph, value.node().origin());
    Emitter onnx(value.node(), options_, model_.opset, model_.domains);
    const Type type = value.type();
    if (!type.list || model_.opset >= 14) return onnx.Emit("Identity", {value}, {}, type);
    // Identity takes no sequence yet.
    const Value filler = Constant(module(), Tensor::Zeros(type.dtype, {}));
    const Value longer = onnx.Emit("SequenceInsert", {value, filler}, {}, type);
    return onnx.Emit("SequenceErase", {longer}, {}, type);
  }

  const Node* OwnerOfBodies(const Node& node) const override {
    const bool has_taken_them = node.Is(kOnnxNode) && node.attrs().Has("_bodies");
    return has_taken_them ? &module().node(node.attrs().Int("_bodies")) : &node;
  }

  Values Replacements(const Node& node) override {
    Emitter onnx(node, options_, model_.opset, model_.domains);
    if (node.Is(op::kConstant)) return LowerConstant(node.output(), onnx);
    const auto found = lowerings_.find(&node.op());
    return LowerNode(node, found == lowerings_.end() ? nullptr : found->second, onnx);
  }

  Values LowerConstant(Value value, Emitter& onnx) {
    const Tensor tensor = *value.constant();
    if (tensor.size() > kMaxFilledElements && tensor.stored_size() == 1) {
      const Tensor element = tensor.Take({}, Ints{0});
      const Value dims = onnx.Vector(tensor.dims());
      if (tensor.dtype() != DType::kBFloat16) {
        return onnx.As("Expand", {Constant(module(), element), dims});
      }
      const Value wide = Constant(module(), element.Cast(DType::kFloat32));
      const Value filled = onnx.Emit("Expand", {wide, dims}, {}, {DType::kFloat32, value.shape()});
      return onnx.As("Cast", {filled}, {{"to", tensor.dtype()}});
    }
    if (tensor.size() <= kMaxSharedElements) {
      const auto [twin, is_first] = small_constants_.try_emplace(tensor.SampledHash(), value);
      if (!is_first && *twin->second.constant() == tensor) return {twin->second};
    }
    if (tensor.rank() == 2 && tensor.size() >= kMinTiedElements) {
      // A language model's output matrix is often its embedding table. The runtime transposes it
      // when it loads the model.
      const Tensor transposed = tensor.Transposed({1, 0});
      const auto tied = matrices_.find(transposed.SampledHash());
      if (tied != matrices_.end() && *tied->second.constant() == transposed) {
        return onnx.As("Transpose", {tied->second}, {{"perm", Ints{1, 0}}});
      }
      matrices_.try_emplace(tensor.SampledHash(), value);
    }
    model_.constants.push_back(value);
    return {};
  }

  void Keep(Node& node) override {
    const bool is_own = node.Is(kOnnxNode);
    for (int i = 0; is_own && i < node.input_count(); ++i) node.SetInput(i, Final(node.input(i)));
    // Also those of a node that was passed over, for their own findings.
    for (Graph* body : OwnerOfBodies(node)->bodies()) LowerGraph(*body);
    if (is_own) model_.graphs[&node.graph()].nodes.push_back(&node);
  }

  const TargetOptions& options_;
  LoweredModel model_;
  absl::flat_hash_map<const OpDef*, const Lowering*> lowerings_;
  absl::flat_hash_map<uint64_t, Value> small_constants_;
  absl::flat_hash_map<uint64_t, Value> matrices_;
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
