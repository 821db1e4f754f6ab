#include "core/tf_parser/importer.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/base/text.h"
#include "core/ir/opaque.h"
#include "core/tf_parser/custom_op.h"
#include "core/tf_parser/declared_type.h"
#include "core/tf_parser/handover.h"
#include "core/tf_parser/implied_ranks.h"
#include "core/tf_parser/output_search.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// The nodes of `graph` that, if they are calls, may hold the node `name`.
std::vector<int> EnclosingNodes(const FlowGraph& graph, std::string_view name) {
  std::vector<int> nodes;
  for (size_t slash = name.find('/'); slash != name.npos; slash = name.find('/', slash + 1)) {
    if (const std::optional<int> node = graph.Find(name.substr(0, slash))) nodes.push_back(*node);
  }
  return nodes;
}

Value AsScalar(Value x) { return x.dtype() == DType::kUnknown ? x : Reshape(x, Ints()); }

}  // namespace

// One translation of a graph or function.
struct Importer::Instance {
  FlowGraph& graph;
  // Of the names of its nodes.
  std::string prefix;
  const Attrs* attrs = nullptr;
  bool may_cut = true;
  std::vector<Values> outputs = std::vector<Values>(graph.size());
  std::map<Edge, Value> fed;
  int current_node = 0;
};

Importer::Importer(const Model& model, const ImportOptions& options, FlowGraph& main,
                   Module& module)
    : model_(model),
      options_(options),
      main_(main),
      module_(module),
      resources_(module, model),
      functions_(model.graph, options) {}

void Importer::Run(std::vector<Cut>& feeds, std::vector<Cut>& fetches, Handover* handover) {
  handover_ = handover;
  feeds_.clear();
  fetches_.clear();
  for (Cut& feed : feeds) feeds_.push_back(&feed);
  for (Cut& fetch : fetches) fetches_.push_back(&fetch);
  Instance instance = {main_};
  std::unique_ptr<Schedule> schedule;
  RunGraph(instance, {}, schedule);
}

Values Importer::RunGraph(Instance& instance, Edges roots, std::unique_ptr<Schedule>& cached) {
  Instance* caller = std::exchange(instance_, &instance);
  const absl::Cleanup return_to_caller = [&] { instance_ = caller; };
  FlowGraph& graph = instance.graph;
  const size_t own_roots = roots.size();

  // Finds a cut's node here; or if it may lie in a call from here, sees that the call is made.
  const auto locate = [&](Cut& cut, bool is_needed) -> std::optional<int> {
    if (!instance.may_cut || !cut.node.starts_with(instance.prefix)) return std::nullopt;
    const std::string_view name = std::string_view(cut.node).substr(instance.prefix.size());
    const std::optional<int> node = graph.Find(name);
    cut.found = node.has_value();
    if (node || !is_needed) return node;
    for (const int call : EnclosingNodes(graph, name)) roots.push_back({call, Edge::kControl});
    return std::nullopt;
  };
  Edges fed;
  std::vector<std::pair<Cut*, Edge>> probes;
  for (Cut* unfound : feeds_) {
    Cut& feed = *unfound;
    const std::optional<int> node = locate(feed, feed.values.empty());
    if (!node) continue;
    const Edge edge = {*node, feed.output};
    if (feed.values.empty()) {
      probes.emplace_back(&feed, edge);
      roots.push_back(edge);
    } else {
      instance.fed[edge] = feed.values[0];
      fed.push_back(edge);
    }
  }
  std::vector<std::pair<Cut*, Edge>> fetched;
  for (Cut* unfound : fetches_) {
    Cut& fetch = *unfound;
    const std::optional<int> node = locate(fetch, true);
    if (!node) continue;
    const bool wants_all = fetch.output == Cut::kAllOutputs;
    if (wants_all) graph.MarkAllUsed(*node);
    roots.push_back({*node, wants_all ? 0 : fetch.output});
    if (fetch.output != Edge::kControl) fetched.emplace_back(&fetch, roots.back());
  }

  for (auto* cuts : {&feeds_, &fetches_})
    std::erase_if(*cuts, [](const Cut* cut) { return cut->found; });

  std::unique_ptr<Schedule> own;
  std::unique_ptr<Schedule>& schedule = roots.size() == own_roots && fed.empty() ? cached : own;
  if (schedule == nullptr) {
    schedule =
        std::make_unique<Schedule>(MakeSchedule(graph, roots, fed, options_.limits.max_nesting));
  }
  for (const Step& step : schedule->main.steps) RunStep(step);

  for (const auto& [feed, edge] : probes) {
    instance.current_node = edge.node;
    feed->probed = resources_.Dereferenced(ValueOf(edge)).type();
    const bool exists = edge.output < std::ssize(instance.outputs[edge.node]) ||
                        graph.TypeExpectedOf(edge) != DType::kUnknown;
    if (feed->probed.dtype == DType::kUnknown && exists) feed->probed = DeclaredType(edge.output);
  }
  for (const auto& [fetch, edge] : fetched) {
    const auto count =
        fetch->output == Cut::kAllOutputs ? std::ssize(instance.outputs[edge.node]) : 1;
    for (int i = 0; i < count; ++i) {
      fetch->values.push_back(resources_.Dereferenced(ValueOf({edge.node, edge.output + i})));
    }
  }
  Values results;
  for (size_t i = 0; i < own_roots; ++i) {
    if (roots[i].output != Edge::kControl) results.push_back(ValueOf(roots[i]));
  }
  return results;
}

Values Importer::Call(const FunctionRef& reference, const Values& arguments, bool is_plain_call) {
  Function& function = functions_.Find(reference.name);
  if (function.is_running)
    Refuse(Code::kCycle, Cat("the function '", reference.name, "' calls itself"),
           "write the recursion as a loop");
  if (call_depth_ >= options_.limits.max_nesting) {
    Refuse(Code::kLimitExceeded, Cat("calls are nested more than ", call_depth_, " deep"));
  }
  if (arguments.size() != function.def->arguments.size()) {
    Refuse(Code::kMalformedModel,
           Cat("the function '", reference.name, "' takes ", function.def->arguments.size(),
               " arguments, not ", arguments.size()));
  }
  function.is_running = true;
  ++call_depth_;
  const absl::Cleanup leave = [&] {
    function.is_running = false;
    --call_depth_;
  };
  // An attribute may stand for one of the calling function's.
  Attrs attrs = reference.attrs;
  for (NamedAttr& attr : attrs) {
    if (instance_->attrs == nullptr || attr.value.kind() != AttrValue::Kind::kPlaceholder) continue;
    if (const AttrValue* value = FindAttr(*instance_->attrs, attr.value.Placeholder()))
      attr.value = *value;
  }
  Instance instance = {*function.graph, QualifiedName() + "/", attrs.empty() ? nullptr : &attrs,
                       is_plain_call && instance_->may_cut};
  for (size_t i = 0; i < arguments.size(); ++i)
    instance.outputs[i] = {resources_.Dereferenced(arguments[i])};
  return RunGraph(instance, function.roots, function.schedule);
}

std::vector<bool> Importer::PassedThrough(const FunctionRef& reference) {
  const Function& function = functions_.Find(reference.name);
  std::vector<bool> passed(function.def->arguments.size());
  for (size_t i = 0; i < std::min(passed.size(), function.def->results.size()); ++i) {
    passed[i] = function.graph->SkipIdentities(function.roots[i]) == Edge{static_cast<int>(i), 0};
  }
  return passed;
}

Values Importer::Case(Value selector, int arms, absl::FunctionRef<Values(int arm)> build_arm) {
  if (arms == 0) Refuse(Code::kMalformedModel, "it has no branches");
  const bool is_known = selector.dtype() != DType::kUnknown;
  const Value index =
      is_known ? Select(Less(AsScalar(selector), 0), arms, AsScalar(selector)) : selector;
  // Halving keeps the nesting shallow however many arms there are.
  const auto build = [&](const auto& self, int first, int end) -> Values {
    if (end - first == 1) return build_arm(first);
    const int middle = (first + end) / 2;
    return resources_.Branch(
        is_known ? Less(index, middle) : index, [&] { return self(self, first, middle); },
        [&] { return self(self, middle, end); });
  };
  return build(build, 0, arms);
}

std::string Importer::QualifiedName() const {
  return Cat(instance_->prefix, instance_->graph[instance_->current_node].def->name);
}

std::vector<std::string> Importer::TensorsAfterBody() const {
  if (instance_->may_cut) return {};
  const auto [instance, step] = last_cuttable_;
  std::vector<std::string> names;
  for (const Edge edge : TensorsAfter(instance->graph, step->nodes()))
    names.push_back(Cat(instance->prefix, instance->graph[edge.node].def->name, ":", edge.output));
  return names;
}

Type Importer::DeclaredType(int output) const {
  return tf::DeclaredType(instance_->graph, {instance_->current_node, output});
}

Value Importer::ValueOf(Edge edge) {
  if (const auto fed = instance_->fed.find(edge); fed != instance_->fed.end()) return fed->second;
  const Values& outputs = instance_->outputs[edge.node];
  if (edge.output < std::ssize(outputs) && outputs[edge.output]) return outputs[edge.output];
  const NodeDef* def = instance_->graph[edge.node].def;
  if (def == nullptr) Refuse(Code::kMalformedModel, "a function's argument has one output only");
  const BuildScope scope(
      module_.current_graph(),
      module_.NewOrigin({Cat(instance_->prefix, def->name), std::string(def->op)}));
  const bool exists = edge.output < std::ssize(outputs);
  const Diagnostic cause = {
      .code = exists ? Code::kUnsupportedForm : Code::kUnknownName,
      .message = exists
                     ? Cat("its output ", edge.output, " cannot be converted")
                     : Cat("it has no output ", edge.output, " to convert, only ", outputs.size())};
  return MakeOpaque(module_, cause, {}, Types(1)).output();
}

Values Importer::RunBlock(const Block& block) {
  // A node may be needed outside the block too, where this translation of it cannot be seen.
  std::vector<std::pair<int, Values>> outer_outputs;
  const bool could_cut = std::exchange(instance_->may_cut, false);
  const absl::Cleanup restore = [&] {
    for (auto& [node, outputs] : outer_outputs) instance_->outputs[node] = std::move(outputs);
    instance_->may_cut = could_cut;
  };
  for (const Step& step : block.steps) {
    for (const int node : step.nodes())
      outer_outputs.emplace_back(node, std::move(instance_->outputs[node]));
    RunStep(step);
  }
  Values results;
  for (const Edge edge : block.results) results.push_back(ValueOf(edge));
  return results;
}

void Importer::RunStep(const Step& step) {
  if (++translated_nodes_ > options_.limits.max_nodes) {
    Refuse(Code::kLimitExceeded, Cat("the model has more than ", options_.limits.max_nodes,
                                     " nodes with its functions inlined"));
  }
  const FlowNode& node = instance_->graph[step.node];
  instance_->current_node = step.node;
  if (instance_->may_cut) last_cuttable_ = {instance_, &step};
  const BuildScope scope(module_.current_graph(),
                         module_.NewOrigin({QualifiedName(), std::string(node.def->op)}));
  if (handover_ == nullptr) return TranslateStep(step);
  if (!instance_->may_cut) {
    handover_->NoteInner(QualifiedName());
    return TranslateStep(step);
  }
  const auto has_shape = [](const ImportOptions::Input& input) { return input.shape.has_value(); };
  handover_->Run(
      {instance_->graph, instance_->prefix, instance_->attrs, instance_->fed, instance_->outputs,
       resources_, module_, std::none_of(options_.inputs.begin(), options_.inputs.end(), has_shape),
       [this](Edge edge) { return ValueOf(edge); }},
      step, [&] { TranslateStep(step); });
}

void Importer::TranslateStep(const Step& step) {
  const FlowNode& node = instance_->graph[step.node];
  if (step.branch != nullptr || step.loop != nullptr) {
    try {
      return step.branch != nullptr ? RunBranch(*step.branch) : RunLoop(*step.loop);
    } catch (const Refusal& refusal) {
      if (!refusal.diagnostic().node.empty()) throw;
      instance_->graph.Reject(step.node, refusal.what(), refusal.diagnostic().code);
    }
  }
  Values& outputs = instance_->outputs[step.node];
  if (node.role != Role::kPlain) {
    // The schedule has taken its meaning; it only hands its value on.
    outputs.assign(node.role == Role::kSwitch ? node.output_count : 1, ValueOf(node.inputs[0]));
    if (node.role == Role::kMerge) outputs.push_back(Scalar(module_, DType::kInt32, 0));
    return;
  }
  Values inputs(node.data_inputs);
  for (int i = 0; i < node.data_inputs; ++i) inputs[i] = ValueOf(node.inputs[i]);
  try {
    outputs = Translate(node, inputs);
  } catch (const Refusal& refusal) {
    Diagnostic cause = refusal.diagnostic();
    if (cause.code == Code::kLimitExceeded) throw;
    if (!cause.node.empty())
      cause.message = Cat("in '", cause.node, "' (", cause.op, "): ", cause.message);
    outputs = Untranslated(node, inputs, cause);
  }
}

void Importer::RunBranch(const BranchStep& branch) {
  const auto build_arm = [&](int arm) {
    const Block& block = branch.arms[arm];
    Values results = RunBlock(block);
    // A Merge's second output tells which of its inputs it took.
    for (size_t i = 0; i < branch.merges.size(); ++i) {
      const FlowNode& merge = instance_->graph[branch.merges[i]];
      if (merge.output_count < 2) continue;
      const auto input = std::find(merge.inputs.begin(), merge.inputs.end(), block.results[i]);
      results.push_back(
          Scalar(module_, DType::kInt32, static_cast<double>(input - merge.inputs.begin())));
    }
    return results;
  };
  const Value selector = AsScalar(resources_.Dereferenced(ValueOf(branch.selector)));
  const Values results =
      branch.is_boolean ? resources_.Branch(
                              selector, [&] { return build_arm(1); }, [&] { return build_arm(0); })
                        : Case(selector, static_cast<int>(branch.arms.size()), build_arm);
  size_t next_index = branch.merges.size();
  for (size_t i = 0; i < branch.merges.size(); ++i) {
    Values& outputs = instance_->outputs[branch.merges[i]] = {results[i]};
    if (instance_->graph[branch.merges[i]].output_count >= 2)
      outputs.push_back(results[next_index++]);
  }
}

void Importer::RunLoop(const LoopStep& loop) {
  Values initial;
  for (size_t i = 0; i < loop.merges.size(); ++i) {
    const Value value = ValueOf(loop.initial[i]);
    const bool carries_reference = instance_->graph[loop.merges[i]].def->op == "RefMerge";
    initial.push_back(carries_reference ? value : resources_.Dereferenced(value));
  }
  const auto run = [&](const Block& block, const Values& variables) {
    for (size_t i = 0; i < variables.size(); ++i)
      instance_->outputs[loop.merges[i]] = {variables[i]};
    return RunBlock(block);
  };
  const Values results = resources_.Loop(
      initial, loop.invariant,
      [&](const Values& variables) {
        return AsScalar(resources_.Dereferenced(run(loop.condition, variables)[0]));
      },
      [&](const Values& variables) { return run(loop.body, variables); });
  for (size_t i = 0; i < loop.exits.size(); ++i)
    instance_->outputs[loop.exits[i]] = {results[loop.exit_variables[i]]};
}

Values Importer::Translate(const FlowNode& node, const Values& inputs) {
  const NodeDef& def = *node.def;
  if (node.translator == nullptr && functions_.Has(def.op)) {
    return Call({def.op, def.attrs}, inputs, /*is_plain_call=*/true);
  }
  const ImportOptions::CustomOp* custom = FindCustomOp(options_, def.op);
  if (custom == nullptr) {
    if (node.translator == nullptr) Refuse(Code::kUnsupportedOp, "the op is not supported");
    if (node.translator->translate == nullptr) {
      Refuse(Code::kUnsupportedOp, node.translator->limits, node.translator->remedy);
    }
  }
  const bool follows_refusal = std::ranges::any_of(inputs, [&](Value input) {
    return input.dtype() == DType::kUnknown || resources_.UnknownContentOf(input);
  });
  if (follows_refusal && (custom != nullptr || !node.translator->takes_unknown)) {
    return Untranslated(node, inputs, std::nullopt);
  }
  OpContext context(*this, def, instance_->attrs, inputs, node.used_outputs);
  return custom != nullptr ? PassThrough(context, *custom, node.output_count)
                           : node.translator->translate(context);
}

Values Importer::Untranslated(const FlowNode& node, const Values& inputs,
                              const std::optional<Diagnostic>& cause) {
  Values operands;
  Values written;
  for (const Value input : inputs) {
    const Resources::Resource* resource = resources_.Find(input);
    if (resource == nullptr) {
      // Dropping this node, whose results no one uses, would lose its write.
      if (input.dtype() == DType::kHandle && Updates(node.def->op)) {
        Refuse(Code::kUnsupportedForm,
               Cat("which variable or table '", node.def->name, "' writes is decided at run time"));
      }
      operands.push_back(input);
      continue;
    }
    if (const Value content = resources_.UnknownContentOf(input)) operands.push_back(content);
    if (MayWrite(node.def->op, resource->kind)) written.push_back(input);
  }
  Types types(std::max(node.output_count, 1));
  // What follows a placeholder that is not fed can still be checked, and cut.
  if (IsPlaceholder(node.def->op)) types[0] = PlaceholderType(*node.def, model_.graph.producer);
  const std::string_view wire = node.def->wire;
  // The model outlives the module, so the bytes need no owner.
  const Tensor node_def = Tensor::View(DType::kUInt8, {std::ssize(wire)}, Buffer(wire, nullptr));
  Values outputs = MakeOpaque(module_, cause, operands, std::move(types),
                              {{"op", node.def->op}, {"node_def", node_def}})
                       .outputs();
  for (const Value handle : written) {
    resources_.Write(
        handle,
        Values(resources_.Find(handle)->kind == Resources::Kind::kTable ? 2 : 1, outputs[0]));
  }
  return outputs;
}

Value Importer::WithRank(Value x, int rank) {
  if (x.has_rank()) {
    if (x.rank() != rank)
      Refuse(Code::kShapeMismatch, Cat("expected rank ", rank, ", not the shape ", x.shape()));
    return x;
  }
  // What holds in a branch need not hold for a value from outside it.
  if (&x.node().graph() != &module_.current_graph()) x = Make(op::kReshape, {x, ShapeOf(x)});
  if (x.node().graph().parent() == nullptr) {
    const std::vector<std::pair<Value, int>> ranks = ImpliedInputRanks(x, rank);
    learnt_ranks_.insert(learnt_ranks_.end(), ranks.begin(), ranks.end());
  }
  x.Refine({.dtype = x.dtype(), .shape = Shape::OfRank(rank)});
  return x;
}

}  // namespace thaw::tf
