#include "core/targets/mslite/assemble.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/base/text.h"
#include "core/ir/ops/control.h"
#include "core/passes/regions.h"
#include "core/targets/mslite/emitter.h"
#include "core/targets/mslite/fresh_sizes.h"
#include "core/targets/mslite/storage.h"

namespace thaw::mslite {
namespace {

// Some kernels edit their small operands, so each use has its own.
constexpr int64_t kMinSharedElements = 65;
// Of all subgraphs together. Many loops whose results are all used at the end need the square of
// their number.
constexpr size_t kMaxPassedValues = 1 << 20;

// Primitives whose result may share the memory of their operand.
constexpr std::string_view kViews[] = {"ExpandDims", "ReduceFusion", "Reshape",   "SliceFusion",
                                       "Squeeze",    "StridedSlice", "Transpose", "Unsqueeze"};

// `first`, and then what `second` adds to it. No constants.
Values Union(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  absl::flat_hash_set<uint64_t> seen;
  std::erase_if(first,
                [&](Value x) { return x.constant() != nullptr || !seen.insert(x.id()).second; });
  return first;
}

Values Joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool HasBodies(const Node& node) { return !node.bodies().empty(); }

// The graph cut at each If and While. A node that needs none of them runs just before the first
// that needs it, so that its results need not pass through the earlier ones.
std::vector<Segment> SegmentsOf(const Graph& graph) {
  const Dataflow flow(graph);
  const auto is_exit = [](const Node* node) { return HasBodies(*node); };
  if (std::ranges::count_if(flow.nodes(), is_exit) < 2) return flow.Segments(HasBodies);

  // How many exits each node comes after.
  constexpr size_t kAnywhere = SIZE_MAX;
  absl::flat_hash_map<const Node*, size_t> places;
  const auto is_placed = [&](Value value) {
    const auto place = places.find(&value.node());
    return place != places.end() && place->second != kAnywhere;
  };
  size_t passed = 0;
  for (const Node* node : flow.nodes()) {
    const bool stays = is_exit(node) || std::ranges::any_of(flow.OperandsOf(*node), is_placed);
    places[node] = stays ? passed : kAnywhere;
    if (is_exit(node)) ++passed;
  }
  Region nodes = flow.nodes();
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    for (const Value operand : flow.OperandsOf(**node)) {
      const auto place = places.find(&operand.node());
      if (place != places.end()) place->second = std::min(place->second, places.at(*node));
    }
  }
  std::ranges::stable_sort(
      nodes, {}, [&](const Node* node) { return std::pair(places.at(node), HasBodies(*node)); });
  return Dataflow(nodes, graph.results(), [&](const Node& node) { return flow.OperandsOf(node); })
      .Segments(HasBodies);
}

// Names how the kernel rearranges that operand, if it is constant; empty if it does not. The
// runtime keeps one rearranged copy of each tensor, so only kernels that agree on it may share one.
std::string PackingOf(const Node& node, int operand) {
  const Attributes& fields = node.attrs();
  const std::string& name = fields.String("_op");
  const bool is_product = name == "MatMulFusion";
  if (is_product && operand == 1) return fields.Bool("transpose_b") ? "rows" : "columns";
  if (name.starts_with("Conv2") && operand == 1) {
    // The kernel is chosen by the window and the size of the image.
    const Shape& image = node.input(0).shape();
    if (image[1].is_static() && image[2].is_static()) {
      return Cat(name, image, fields.Int("group"), ToString(fields.IntList("stride")),
                 ToString(fields.IntList("dilation")), ToString(fields.IntList("pad_list")),
                 node.output().shape());
    }
    return Cat(node.id());
  }
  return (is_product && operand == 0) || name == "LSTM" || name == "GRU"
             ? Cat(node.id(), ":", operand)
             : "";
}

// Control flow is in continuation style: a subgraph ends by calling the next, and none returns. So
// each takes, as its parameters, all values that it or a later one needs.
class Assembler {
 public:
  explicit Assembler(Module& module) : module_(module) {
    taken_names_.insert(module.input_names.begin(), module.input_names.end());
    taken_names_.insert(module.output_names.begin(), module.output_names.end());
  }

  Program Run(bool starts_with_call) && {
    const Graph& main = module_.main();
    current_ = NewSubgraph();
    AddInputs();
    if (starts_with_call) {
      const Values inputs = Union({}, used_inputs_);
      const uint32_t rest = NewSubgraph();
      // The runtime follows no call in a model without a Switch.
      const Value always = Scalar(module_, DType::kBool, 1);
      Branch(always, rest, inputs, rest, inputs);
      Enter(rest, inputs);
    }
    AddGraph(main, {});
    AddOutputs();
    return std::move(program_);
  }

 private:
  struct Weight {
    uint32_t slot;
    std::string packing;
  };

  uint32_t NewSubgraph() {
    program_.subgraphs.emplace_back();
    return program_.subgraphs.size() - 1;
  }

  uint32_t AddSlot(Slot slot) {
    if (slot.name.empty()) {
      slot.name = Cat("t", program_.slots.size());
      while (taken_names_.contains(slot.name)) slot.name += '_';
    }
    program_.slots.push_back(std::move(slot));
    return program_.slots.size() - 1;
  }

  uint32_t AddVariable(const Type& type) {
    const Type stored = StoredType(type);
    return AddSlot({.dtype = stored.dtype,
                    .dims = stored.shape.has_rank() ? stored.shape.sizes() : Ints{-1},
                    .quantization = type.dtype == DType::kInt8 ? type.quantization : nullptr});
  }

  // See PackingOf.
  uint32_t AddConstant(const Tensor& data, const std::string& packing = {}) {
    const auto add = [&] {
      return AddSlot({.dtype = data.dtype(), .dims = data.dims(), .data = data});
    };
    if (data.size() < kMinSharedElements) return add();
    std::vector<Weight>& similar = weights_[data.SampledHash()];
    for (Weight& weight : similar) {
      const bool suits = packing.empty() || weight.packing.empty() || weight.packing == packing;
      if (!suits || program_.slots[weight.slot].data != data) continue;
      if (!packing.empty()) weight.packing = packing;
      return weight.slot;
    }
    return similar.emplace_back(add(), packing).slot;
  }

  uint32_t SlotOf(Value value, const std::string& packing = {}) {
    if (value.constant() == nullptr) return slots_.at(value.id());
    if (value.constant()->size() < kMinSharedElements)
      return AddConstant(StoredTensor(*value.constant()));
    const auto [entry, is_new] = constants_.try_emplace(std::pair(value.id(), packing));
    if (is_new) entry->second = AddConstant(StoredTensor(*value.constant()), packing);
    return entry->second;
  }

  void AddStep(const Attributes& attributes, Indices inputs, Indices outputs, Origin origin = 0) {
    const std::vector<const Source*> sources = module_.SourcesOf(origin, 1);
    const std::string& name = sources.empty() ? attributes.String("_op") : sources[0]->name;
    program_.subgraphs[current_].steps.push_back(program_.steps.size());
    program_.steps.push_back(
        {Cat(name, "#", program_.steps.size()), attributes, std::move(inputs), std::move(outputs)});
  }

  // A step with one new result.
  uint32_t Compute(const Attributes& attributes, Indices inputs, DType dtype, Ints dims) {
    const uint32_t result = AddSlot({.dtype = dtype, .dims = std::move(dims)});
    AddStep(attributes, std::move(inputs), {result});
    return result;
  }

  uint32_t Convert(uint32_t slot, DType to) {
    const Indices inputs = {slot, AddConstant(CastOperand(to))};
    return Compute({{"_op", "Cast"}}, inputs, to, program_.slots[slot].dims);
  }

  uint32_t Copy(uint32_t slot) { return Convert(slot, program_.slots[slot].dtype); }

  bool IsInput(uint32_t slot) const { return slot < module_.main().parameters().size(); }

  void AddInputs() {
    const Values& inputs = module_.main().parameters();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const uint32_t slot = AddVariable(inputs[i].type());
      program_.slots[slot].name = module_.input_names[i];
      if (inputs[i].dtype() == DType::kInt64) program_.slots[slot].dtype = DType::kInt64;
      program_.subgraphs[0].inputs.push_back(slot);

      slots_[inputs[i].id()] = slot;
      if (!inputs[i].uses().empty()) used_inputs_.push_back(inputs[i]);
    }
    // A run starts only when an input reaches a step.
    if (used_inputs_.empty()) Copy(program_.subgraphs[0].inputs[0]);
  }

  // Each output is the result of a step of the last subgraph, and no other output's.
  void AddOutputs() {
    const Values& results = module_.main().results();
    absl::flat_hash_set<uint32_t> free;
    for (const uint32_t step : program_.subgraphs[current_].steps) {
      free.insert(program_.steps[step].outputs.begin(), program_.steps[step].outputs.end());
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const DType dtype = results[i].dtype();
      uint32_t slot = SlotOf(results[i]);
      if (program_.slots[slot].dtype != dtype || free.erase(slot) == 0) slot = Convert(slot, dtype);
      program_.slots[slot].name = module_.output_names[i];
      program_.outputs.push_back(slot);
    }
    program_.subgraphs[current_].outputs = program_.outputs;
  }

  void AddNode(const Node& node) {
    Indices inputs;
    for (int i = 0; i < node.input_count(); ++i)
      inputs.push_back(SlotOf(node.input(i), PackingOf(node, i)));
    if (IsPrimitive(node, "Alias")) {
      slots_[node.output().id()] = inputs[0];
      return;
    }
    if (IsPrimitive(node, "Shape") && program_.slots[inputs[0]].data) {
      // The runtime computes this as it loads, and loses the result when it resizes.
      slots_[node.output().id()] =
          AddConstant(StoredTensor(Tensor::Vector(program_.slots[inputs[0]].dims)));
      return;
    }
    Indices outputs;
    for (const Value output : node.outputs()) outputs.push_back(AddVariable(output.type()));
    // In the next run, the runtime would free the caller's memory through a view, or write into it.
    if (IsInput(inputs[0]) && std::ranges::count(kViews, node.attrs().String("_op")) > 0)
      inputs[0] = Copy(inputs[0]);
    AddStep(node.attrs(), inputs, outputs, node.origin());
    for (const Value output : node.outputs()) {
      slots_[output.id()] = outputs[output.index()];
      // A result that no step uses keeps its first shape, or the memory for that shape.
      if (output.uses().empty() && !output.shape().is_static()) {
        Compute({{"_op", "Shape"}}, {outputs[output.index()]}, DType::kInt32, {-1});
      }
    }
  }

  // Leaves the current subgraph at the graph's end, with its results and `kept` at hand.
  void AddGraph(const Graph& graph, const Values& kept) {
    for (const Segment& segment : SegmentsOf(graph)) {
      for (const Node* node : segment.nodes) AddNode(*node);
      if (segment.exit == nullptr) return;
      const Values live = Union(segment.live, kept);
      const uint32_t after = NewSubgraph();
      if (segment.exit->Is(op::kIf)) {
        AddIf(*segment.exit, live, after);
      } else {
        AddWhile(*segment.exit, live, after);
      }
      Enter(after, Joined(segment.exit->outputs(), live));
    }
  }

  void AddIf(const Node& node, const Values& live, uint32_t after) {
    const Values needed = Union(live, node.Captures());
    const uint32_t branches[] = {NewSubgraph(), NewSubgraph()};
    Branch(node.input(0), branches[0], needed, branches[1], needed);
    for (const int i : {0, 1}) {
      Enter(branches[i], needed);
      AddGraph(*node.bodies()[i], live);
      Jump(after, Joined(node.bodies()[i]->results(), live));
    }
  }

  // No subgraph may call itself, so the choice between another trip and the end has its own.
  void AddWhile(const Node& node, const Values& live, uint32_t after) {
    const Graph& body = *node.bodies()[0];
    const Values needed = Union(live, node.Captures());
    const Values variables(body.parameters().begin() + 1, body.parameters().end());
    const uint32_t choice = NewSubgraph();
    const uint32_t trip = NewSubgraph();
    Jump(choice, Joined({node.inputs().begin() + 1, node.inputs().end()}, needed));

    // The unused parameter for the trip's number names the condition.
    const Value condition = body.parameters()[0];
    Enter(choice, Joined(body.parameters(), needed));
    program_.slots[SlotOf(condition)].dtype = DType::kBool;
    Branch(condition, trip, Joined(variables, needed), after, Joined(variables, live));

    Enter(trip, Joined(variables, needed));
    AddGraph(body, needed);
    Jump(choice, Joined(body.results(), needed));
  }

  // Makes `subgraph` the current one.
  void Enter(uint32_t subgraph, const Values& parameters) {
    passed_values_ += parameters.size();
    if (passed_values_ > kMaxPassedValues) {
      Refuse(Code::kLimitExceeded,
             Cat("more than ", kMaxPassedValues,
                 " values would pass through branches and loops that do not use them"),
             "convert the model in parts, with 'thaw split'");
    }
    current_ = subgraph;
    Indices& inputs = program_.subgraphs[subgraph].inputs;
    inputs.push_back(AddSlot({.dtype = DType::kInt32, .dims = {1}}));
    for (const Value parameter : parameters) {
      inputs.push_back(slots_[parameter.id()] = AddVariable(parameter.type()));
      const bool is_input =
          parameter.producer(op::kParameter) && parameter.node().graph().parent() == nullptr;
      if (is_input && parameter.dtype() == DType::kInt64)
        program_.slots.back().dtype = DType::kInt64;
    }
  }

  // The first argument is a token: a subgraph without any never starts, and the runtime picks the
  // kernel by that one's type.
  uint32_t Bind(uint32_t subgraph, const Values& arguments) {
    Indices slots = {Copy(AddConstant(Tensor::Zeros(DType::kInt32, {1})))};
    absl::flat_hash_set<uint32_t> seen;
    for (const Value argument : arguments) {
      const uint32_t slot = SlotOf(argument);
      // The runtime mistakes who owns a constant or an input, and sends nothing twice.
      const bool is_lent = program_.slots[slot].data || IsInput(slot);
      slots.push_back(is_lent || !seen.insert(slot).second ? Copy(slot) : slot);
    }
    return Control({{"_op", "PartialFusion"}, {"sub_graph_index", int64_t{subgraph}}}, slots);
  }

  uint32_t Control(const Attributes& attributes, Indices inputs) {
    return Compute(attributes, std::move(inputs), DType::kFloat32, {});
  }

  void Call(uint32_t target) {
    const uint32_t result = Control({{"_op", "Call"}}, {target});
    program_.subgraphs[current_].outputs = {result};
  }

  void Jump(uint32_t subgraph, const Values& arguments) { Call(Bind(subgraph, arguments)); }

  void Branch(Value condition, uint32_t if_true, const Values& true_arguments, uint32_t if_false,
              const Values& false_arguments) {
    Call(Control({{"_op", "Switch"}}, {Copy(SlotOf(condition)), Bind(if_true, true_arguments),
                                       Bind(if_false, false_arguments)}));
  }

  Module& module_;
  Program program_;
  uint32_t current_ = 0;
  size_t passed_values_ = 0;
  Values used_inputs_;
  // By value id. What is not constant has a slot in each subgraph that it passes through.
  absl::flat_hash_map<uint64_t, uint32_t> slots_;
  // By value id and packing.
  absl::flat_hash_map<std::pair<uint64_t, std::string>, uint32_t> constants_;
  // By hash.
  absl::flat_hash_map<uint64_t, std::vector<Weight>> weights_;
  absl::flat_hash_set<std::string> taken_names_;
};

}  // namespace

Program Assemble(Module& module) {
  Program program = Assembler(module).Run(/*starts_with_call=*/false);
  if (HasSizesFromValues(program, program.subgraphs[0])) {
    program = Assembler(module).Run(/*starts_with_call=*/true);
  }
  KeepSizesFresh(program);
  return program;
}

}  // namespace thaw::mslite
