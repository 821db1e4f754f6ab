#include "core/eval/evaluator.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/base/text.h"
#include "core/eval/kernel.h"
#include "core/eval/list_kernels.h"
#include "core/ir/ops/control.h"

namespace thaw {
namespace {

using eval::Data;
using eval::Datum;

// Ends a loop that would never end by itself.
constexpr int64_t kMaxTrips = 1'000'000;
// An operand up to this size may be an argument, such as a shape, whose values inference reads.
constexpr int64_t kMaxArgumentSize = 64;

bool Fits(const Tensor& tensor, const Type& type) {
  if (tensor.dtype() != type.dtype) return false;
  if (!type.shape.has_rank()) return true;
  return std::equal(tensor.dims().begin(), tensor.dims().end(), type.shape.dims().begin(),
                    type.shape.dims().end(), [](int64_t size, const Dim& dim) {
                      return !dim.is_static() || dim.size() == size;
                    });
}

Type TypeOf(const Tensor& tensor) {
  return {.dtype = tensor.dtype(), .shape = Shape::Of(tensor.dims())};
}

bool AllStatic(const Values& values) {
  return std::all_of(values.begin(), values.end(),
                     [](Value value) { return value.shape().is_static(); });
}

// Whether inference has nothing to learn from the operands of a run.
bool IsSpecialized(const Node& node) {
  const Values& inputs = node.inputs();
  if (std::all_of(inputs.begin(), inputs.end(), [](Value x) { return x.constant() != nullptr; })) {
    return true;
  }
  return node.op().infer == nullptr || (AllStatic(inputs) && AllStatic(node.outputs()));
}

Tensors RunKernel(const eval::Kernel& kernel, const Node& node, const Tensors& operands) {
  const bool copies = kernel.work != eval::NoWork;
  Tensors empty;
  for (Value result : node.outputs()) {
    if (!result.shape().is_static()) continue;
    const Ints dims = result.shape().sizes();
    if (Product(dims) == 0) empty.push_back(Tensor::Zeros(result.dtype(), dims));
    // Steps on a large constant are recorded whatever its size.
    if (copies && (kernel.work == nullptr || kernel.work(node, operands) > 0)) {
      eval::CheckedSize(dims);
    }
  }
  if (empty.size() == node.output_count()) return empty;
  return kernel.run(node, operands);
}

Tensors TensorsOf(const Data& data) {
  Tensors tensors;
  tensors.reserve(data.size());
  for (const Datum& datum : data) tensors.push_back(datum.tensor());
  return tensors;
}

bool IsTrue(const Datum& condition) { return condition.number() != 0; }

class Interpreter {
 public:
  Interpreter(const Module& module, const Observer& observer)
      : module_(module), observer_(observer), slots_(module.node_count()) {}

  // NOLINTBEGIN(misc-no-recursion): as deep as bodies nest, which is limited.
  Data Run(const Graph& graph, const Data& arguments) {
    for (size_t i = 0; i < arguments.size(); ++i) Set(graph.parameters()[i], arguments[i]);
    for (const Step& step : PlanOf(graph)) {
      RunNode(*step.node);
      for (uint32_t id : step.last_users_of) slots_[id].clear();
    }
    return Get(graph.results());
  }

 private:
  struct Step {
    const Node* node;
    std::vector<uint32_t> last_users_of;
  };

  void RunNode(const Node& node) {
    try {
      const Data operands = Get(node.inputs());
      Data results;
      if (node.Is(op::kIf)) {
        results = Run(*node.bodies()[IsTrue(operands[0]) ? 0 : 1], {});
      } else if (node.Is(op::kWhile)) {
        results = RunLoop(*node.bodies()[0], operands);
      } else if (std::optional<Datum> result = eval::RunListOp(node, operands)) {
        results.push_back(*std::move(result));
      } else {
        for (const Tensor& tensor : EvaluateNode(node, TensorsOf(operands))) {
          results.emplace_back(eval::Computed(tensor));
        }
      }
      for (int i = 0; i < node.output_count(); ++i) Set(node.output(i), results[i]);
    } catch (const Refusal& refusal) {
      if (!refusal.diagnostic().node.empty()) throw;
      throw Refusal(module_.About(node, refusal.diagnostic()));
    }
  }

  Data RunLoop(const Graph& body, const Data& operands) {
    const int64_t max_trips = operands[0].number();
    // The condition, or the trip's number, and then the carried variables.
    Data state(operands.begin() + 1, operands.end());
    const size_t first_scanned = state.size();
    std::vector<Tensors> scans(body.results().size() - first_scanned);
    for (int64_t trip = 0; trip < max_trips && IsTrue(state[0]); ++trip) {
      if (trip == kMaxTrips) {
        Refuse(Code::kLimitExceeded, Cat("a loop has not ended after ", kMaxTrips, " trips"));
      }
      state[0] = Tensor::Vector({trip}).Reshaped({});
      state = Run(body, state);
      for (size_t i = scans.size(); i-- > 0; state.pop_back()) {
        scans[i].push_back(state.back().tensor());
      }
    }
    state.erase(state.begin());
    for (size_t i = 0; i < scans.size(); ++i) {
      state.emplace_back(Stacked(std::move(scans[i]), body.results()[first_scanned + i].type()));
    }
    return state;
  }
  // NOLINTEND(misc-no-recursion)

  Tensor Stacked(Tensors parts, const Type& type) const {
    if (parts.empty()) {
      Ints dims = {0};
      if (type.shape.has_rank()) {
        for (const Dim& dim : type.shape.dims()) dims.push_back(SizeOrZero(dim));
      }
      return Tensor::Zeros(type.dtype, dims);
    }
    return eval::Stacked(std::move(parts));
  }

  int64_t SizeOrZero(const Dim& dim) const {
    Ints factors = {dim.size()};
    for (Symbol symbol : dim.symbols()) {
      const auto found = sizes_.find(symbol);
      if (symbol != 0) factors.push_back(found == sizes_.end() ? 0 : found->second);
    }
    return Product(factors);
  }

  const std::vector<Step>& PlanOf(const Graph& graph) {
    const auto [entry, is_new] = plans_.try_emplace(&graph);
    std::vector<Step>& plan = entry->second;
    if (!is_new) return plan;
    for (const Node* node : graph.Ordered()) {
      if (!node->Is(op::kConstant)) plan.push_back({node, {}});
    }
    std::vector<bool> needed_later(slots_.size());
    for (Value result : graph.results()) needed_later[result.node().id()] = true;
    for (auto step = plan.rbegin(); step != plan.rend(); ++step) {
      Values used = step->node->Captures();
      used.insert(used.end(), step->node->inputs().begin(), step->node->inputs().end());
      for (Value value : used) {
        const uint32_t id = value.node().id();
        if (&value.node().graph() != &graph || needed_later[id]) continue;
        needed_later[id] = true;
        step->last_users_of.push_back(id);
      }
    }
    return plan;
  }

  Data Get(const Values& values) const {
    Data data;
    data.reserve(values.size());
    for (Value value : values) {
      const Tensor* constant = value.constant();
      data.push_back(constant ? Datum(*constant) : slots_[value.node().id()].at(value.index()));
    }
    return data;
  }

  // The results of a node are set in their order.
  void Set(Value value, const Datum& datum) {
    Data& slot = slots_[value.node().id()];
    if (value.index() == 0) slot.clear();
    slot.push_back(datum);
    if (const std::optional<ListType>& list = value.type().list) {
      Bind(list->length, std::ssize(datum.list().elements));
      return;
    }
    const Tensor& tensor = datum.tensor();
    if (!Fits(tensor, value.type())) {
      Refuse(Code::kShapeMismatch, Cat(value.node().op().name, " has the type ", value.type(),
                                       ", but its value is ", TypeOf(tensor)));
    }
    for (int axis = 0; value.has_rank() && axis < tensor.rank(); ++axis) {
      Bind(value.dim(axis), tensor.dims()[axis]);
    }
    if (observer_) observer_(value, tensor);
  }

  void Bind(const Dim& dim, int64_t size) {
    const Symbol symbol = dim.symbols()[0];
    if (symbol != 0 && dim == Dim::Of(symbol)) sizes_[symbol] = size;
  }

  const Module& module_;
  const Observer& observer_;
  std::vector<Data> slots_;  // By node id.
  std::unordered_map<const Graph*, std::vector<Step>> plans_;
  std::unordered_map<Symbol, int64_t> sizes_;
};

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): a decomposition is made of simpler ops.
Tensors EvaluateNode(const Node& node, const Tensors& operands) {
  const eval::Kernel* kernel = eval::FindKernel(node.op());
  if (kernel == nullptr && node.op().decompose == nullptr) {
    Refuse(Code::kUnsupportedOp, Cat(node.op().name, " cannot be evaluated"));
  }
  if (kernel != nullptr && IsSpecialized(node)) return RunKernel(*kernel, node, operands);

  // A twin of the node for these very operands, so that inference checks them and sizes the
  // results.
  Module scratch(FoldConstants);
  const BuildScope scope(scratch.main(), 0);
  Values inputs;
  Tensors arguments;
  for (int i = 0; i < node.input_count(); ++i) {
    if (node.input(i).constant() != nullptr || operands[i].size() <= kMaxArgumentSize) {
      inputs.push_back(Constant(scratch, operands[i]));
    } else {
      inputs.push_back(scratch.main().AddParameter(TypeOf(operands[i])));
      arguments.push_back(operands[i]);
    }
  }
  const Node& twin = scratch.NewNode(node.op(), inputs, node.attrs());
  if (kernel != nullptr) return RunKernel(*kernel, twin, operands);
  scratch.main().SetResults(node.op().decompose(twin));
  return Evaluate(scratch, arguments);
}

// NOLINTNEXTLINE(misc-no-recursion)
Tensors Evaluate(const Module& module, const Tensors& inputs, const Observer& observer) {
  const Values& parameters = module.main().parameters();
  if (inputs.size() != parameters.size()) {
    Refuse(Code::kShapeMismatch,
           Cat("the model has ", parameters.size(), " inputs, but ", inputs.size(), " are given"));
  }
  std::unordered_map<Symbol, int64_t> sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    bool fits = Fits(inputs[i], parameters[i].type());
    for (int axis = 0; fits && parameters[i].has_rank() && axis < inputs[i].rank(); ++axis) {
      const Dim dim = parameters[i].dim(axis);
      const Symbol symbol = dim.symbols()[0];
      if (symbol == 0 || dim != Dim::Of(symbol)) continue;
      const int64_t size = inputs[i].dims()[axis];
      fits = sizes.try_emplace(symbol, size).first->second == size;
    }
    if (!fits) {
      Refuse(Code::kShapeMismatch,
             Cat("input ", i, " is ", TypeOf(inputs[i]), ", which does not fit ",
                 parameters[i].type(), " and the inputs before it"));
    }
  }
  return TensorsOf(
      Interpreter(module, observer).Run(module.main(), Data(inputs.begin(), inputs.end())));
}

}  // namespace thaw
