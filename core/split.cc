#include "core/split.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/base/text.h"
#include "core/graph_def_part.h"
#include "core/ir/ops/control.h"
#include "core/passes/parts.h"
#include "core/passes/scopes.h"
#include "core/report.h"

namespace thaw {
namespace {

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

void Splitter::Divide(const tf::Imported& imported, const std::function<void(Module&)>& optimize,
                      Diagnostics& diagnostics) {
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

std::unique_ptr<Module> Splitter::Joined(const Module& whole) const {
  const auto is_foreign = [](const auto& part) { return IsForeign(*part); };
  return std::any_of(parts_.begin(), parts_.end(), is_foreign) ? nullptr : JoinParts(parts_, whole);
}

bool Splitter::Takes(const std::string& input) const {
  return std::any_of(parts_.begin(), parts_.end(), [&](const auto& part) {
    return std::count(part->input_names.begin(), part->input_names.end(), input) > 0;
  });
}

Plan Splitter::Lower(const Target& target, const Lowering& lower, const tf::GraphDef& source,
                     v1::Report& report, Diagnostics& diagnostics) {
  Manifest manifest = manifest_;
  Plan plan;
  plan.files.push_back({file_name()});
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
