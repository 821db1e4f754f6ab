#include "core/split/splitter.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/base/text.h"
#include "core/ir/ops/control.h"
#include "core/passes/parts.h"
#include "core/passes/scopes.h"
#include "core/passes/split_complex.h"
#include "core/report/messages.h"
#include "core/split/graph_def_part.h"

namespace thaw {
namespace {

// How often a model is planned anew, to leave more of it to TensorFlow.
constexpr int kMaxRounds = 100;

bool IsForeignNode(const Node* node) { return tf::Handover::IsForeign(*node); }

// Replaces each of `parts` by what `divide` makes of it, seen as a graph of its own.
void Refine(const Dataflow& whole, std::vector<Region>& parts,
            absl::FunctionRef<std::vector<Region>(const Dataflow&)> divide) {
  for (const Region& part : std::exchange(parts, {})) {
    const Dataflow flow(part, whole.BorderOf(part).outputs,
                        [&](const Node& node) { return whole.OperandsOf(node); });
    for (Region& piece : divide(flow)) {
      if (!piece.empty()) parts.push_back(std::move(piece));
    }
  }
}

std::vector<Region> AtTensors(const Dataflow& flow, const tf::Imported& imported) {
  Region heads;
  for (const auto& [name, value] : imported.marks) {
    heads.push_back(&value.node());
    if (flow.Upstream({&value.node()}).empty()) {
      Refuse(Code::kInvalidOption,
             Cat("the model cannot be split at '", name, "', which ",
                 value.node().Is(op::kConstant)    ? "is a constant"
                 : value.node().Is(op::kParameter) ? "is an input"
                                                   : "the outputs do not need"),
             "name a tensor that is computed on the way from the inputs to the outputs");
    }
  }
  Region before = flow.Upstream(heads);
  Region after = flow.Around(before).after;
  if (after.empty()) {
    Refuse(Code::kInvalidOption, "nothing is computed after the tensors to split at",
           "name earlier ones");
  }
  return {std::move(before), std::move(after)};
}

std::vector<Region> ByScopes(const Dataflow& flow, const ScopePatterns& patterns,
                             Diagnostics& diagnostics) {
  const ScopePatterns::Groups groups = patterns.Group(flow.nodes());
  std::vector<int> pieces(groups.scopes.size());
  std::vector<Region> parts;
  for (Dataflow::Step& stage : flow.Stages(groups.regions)) {
    if (stage.region != Dataflow::Step::kNoRegion && ++pieces[stage.region] == 2) {
      diagnostics.push_back(ScopeInPieces(groups.scopes[stage.region], "parts"));
    }
    parts.push_back(std::move(stage.nodes));
  }
  return parts;
}

std::vector<Region> AroundForeign(const Dataflow& flow, const tf::Handover& handover,
                                  Diagnostics& diagnostics) {
  Region heads;
  std::copy_if(flow.nodes().begin(), flow.nodes().end(), std::back_inserter(heads), IsForeignNode);
  const std::vector<Region> regions =
      flow.Grow(heads, [&](Value value) { return handover.IsBound(value); });
  for (const Region& region : regions) {
    for (const Node* node : flow.Hull(region)) {
      if (!IsForeignNode(node)) diagnostics.push_back(node->module().About(*node, tf::Entangled()));
    }
  }
  std::vector<Region> parts;
  for (Dataflow::Step& stage : flow.Stages(flow.Waves(flow.Merge(regions)))) {
    parts.push_back(std::move(stage.nodes));
  }
  return parts;
}

// The nodes of each part, in the order in which the parts run. A part holds only foreign nodes, or
// none. An error among the diagnostics names a node that must be left to TensorFlow too.
std::vector<Region> ChooseParts(const tf::Imported& imported, const v1::Split& split,
                                const tf::Handover& handover, Diagnostics& diagnostics) {
  const Module& module = *imported.module;
  const Dataflow whole(module.main());
  std::vector<Region> parts = {whole.nodes()};
  if (!split.at().empty()) parts = AtTensors(whole, imported);
  if (!split.scopes().empty()) {
    const ScopePatterns patterns({split.scopes().begin(), split.scopes().end()});
    patterns.RequireIn(module);
    for (const std::string& scope : patterns.Unmatched(module.main().Ordered())) {
      Refuse(Code::kInvalidOption, Cat("the scope '", scope, "' lies inside a branch or loop"),
             "name a scope that holds all of that");
    }
    Refine(whole, parts,
           [&](const Dataflow& flow) { return ByScopes(flow, patterns, diagnostics); });
  }
  if (split.around_unsupported()) {
    Refine(whole, parts,
           [&](const Dataflow& flow) { return AroundForeign(flow, handover, diagnostics); });
  }
  // The outputs of a model that computes nothing still need a part.
  if (parts.empty()) parts.emplace_back();
  if (std::ssize(parts) > module.limits().max_files / 2) {
    Refuse(Code::kLimitExceeded, Cat("the model would have ", parts.size(), " parts, and ",
                                     module.limits().max_files / 2, " is the most"));
  }
  return parts;
}

bool IsForeign(const Module& part) {
  const std::vector<Node*> nodes = part.main().Ordered();
  return std::any_of(nodes.begin(), nodes.end(), IsForeignNode);
}

void Append(Plan& all, Plan more) {
  std::move(more.files.begin(), more.files.end(), std::back_inserter(all.files));
  for (const auto& [op, count] : more.op_counts) all.op_counts[op] += count;
  all.parameters += more.parameters;
  all.opset = std::max(all.opset, more.opset);
}

}  // namespace

Splitter::Splitter(const v1::ConvertOptions& options)
    : split_(options.split()), manifest_(options.output_name()) {
  if (split_.at().empty() && split_.scopes().empty() && !split_.around_unsupported()) {
    Refuse(Code::kInvalidOption, "nothing says where to split the model",
           "pass --at, --scope or --around-unsupported");
  }
}

tf::Handover* Splitter::handover() { return split_.around_unsupported() ? &handover_ : nullptr; }

void Splitter::Divide(const tf::Imported& imported, const std::vector<std::string>& own_input_names,
                      const std::function<void(Module&)>& optimize, Diagnostics& diagnostics) {
  input_names_.clear();
  for (size_t i = 0; i < own_input_names.size(); ++i) {
    input_names_[own_input_names[i]] = imported.module->input_names[i];
  }
  output_names_ = imported.module->output_names;
  droppable_inputs_ = {imported.droppable_inputs.begin(), imported.droppable_inputs.end()};

  const std::vector<Region> regions = ChooseParts(imported, split_, handover_, diagnostics);
  parts_.clear();
  const auto is_error = [](const Diagnostic& found) { return found.severity == Severity::kError; };
  if (std::any_of(diagnostics.begin(), diagnostics.end(), is_error)) return;
  const auto finish = [&](Module& part) {
    if (!IsForeign(part)) optimize(part);
  };
  parts_ = MakeParts(*imported.module, regions, {imported.marks, finish});
  if (!split_.at().empty() || !split_.scopes().empty()) return;
  // Optimising may have made the part between two others needless.
  JoinNeighbours(parts_, *imported.module,
                 [](const Module& a, const Module& b) { return IsForeign(a) == IsForeign(b); });
}

std::unique_ptr<Module> Splitter::Joined(std::unique_ptr<Module> read) const {
  if (std::ranges::any_of(parts_, [](const auto& part) { return IsForeign(*part); })) {
    Refuse(Code::kInvalidOption, "the parts that are left to TensorFlow cannot be verified",
           "leave --verify out");
  }
  SplitComplex(*read);
  // The parts connect by the new names, and verifying goes by the model's own.
  const std::vector<std::string> inputs = read->input_names;
  const std::vector<std::string> outputs = std::exchange(read->output_names, output_names_);
  for (std::string& name : read->input_names) {
    const auto renamed = input_names_.find(name);
    name = renamed == input_names_.end() ? "" : renamed->second;
  }
  std::unique_ptr<Module> joined = JoinParts(parts_, *read);
  joined->input_names = inputs;
  joined->output_names = outputs;
  return joined;
}

bool Splitter::LeaveToTensorFlow(const Diagnostics& diagnostics) {
  return split_.around_unsupported() && ++rounds_ < kMaxRounds && handover_.Take(diagnostics);
}

void Splitter::DropUnusedInputs(v1::Report& report) const {
  std::set<std::string_view> unused;
  for (const auto& [own_name, name] : input_names_) {
    if (droppable_inputs_.contains(own_name)) unused.insert(name);
  }
  for (const std::unique_ptr<Module>& part : parts_) {
    for (const std::string& name : part->input_names) unused.erase(name);
  }
  auto& inputs = *report.mutable_inputs();
  const auto is_unused = [&](const v1::TensorInfo& input) { return unused.contains(input.name()); };
  inputs.erase(std::remove_if(inputs.begin(), inputs.end(), is_unused), inputs.end());
}

Plan Splitter::Lower(const Target& target, const Lowering& lower, const tf::GraphDef& source,
                     v1::Report& report, Diagnostics& diagnostics) {
  DropUnusedInputs(report);
  Manifest manifest = manifest_;
  Plan plan;
  plan.files.push_back({manifest.file_name()});
  std::vector<std::string> optional_inputs;
  for (const std::unique_ptr<Module>& part : parts_) {
    const bool is_foreign = IsForeign(*part);
    const std::string name = manifest.NextFileName(is_foreign ? ".pb" : target.extension());
    v1::Part message;
    message.set_file(Shown(name));
    message.set_format(is_foreign ? "graphdef" : std::string(target.name()));
    *message.mutable_inputs() = InputMessages(*part);
    *message.mutable_outputs() = OutputMessages(*part);
    Manifest::Names names = {part->input_names, part->output_names};
    if (is_foreign) {
      GraphDefPart graph = WriteGraphDef(*part, handover_, source);
      names = {std::move(graph.inputs), std::move(graph.outputs)};
      plan.files.push_back({name, std::move(graph.image)});
      for (const Node* node : part->main().Ordered()) {
        if (IsForeignNode(node)) diagnostics.push_back(handover_.ReasonFor(*node));
      }
    } else {
      Append(plan, lower(*part, name));
    }
    for (const auto& [input, value] : part->input_defaults) optional_inputs.push_back(input);
    manifest.Add(std::move(message), std::move(names));
  }
  plan.files[0].image.Append(manifest.Finish(report, optional_inputs));
  return plan;
}

}  // namespace thaw
