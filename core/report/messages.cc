#include "core/report/messages.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/model_ends.h"

namespace thaw {
namespace {

// A model may hold a name of any length; a message must stay readable, and fit the wire.
constexpr size_t kMaxText = 4000;
// Of TensorFlow's nodes, how many a report names for one fusion, and for all.
constexpr size_t kMaxFusedNodes = 1000;
constexpr size_t kMaxFusedNodesInAll = 20'000;

void Fill(v1::Diagnostic& message, const Diagnostic& diagnostic) {
  message.set_severity(diagnostic.severity == Severity::kError     ? v1::SEVERITY_ERROR
                       : diagnostic.severity == Severity::kWarning ? v1::SEVERITY_WARNING
                                                                   : v1::SEVERITY_INFO);
  message.set_code(std::string(ToString(diagnostic.code)));
  message.set_message(Shown(diagnostic.message));
  message.set_remedy(
      Shown(diagnostic.remedy.empty() ? UsualRemedy(diagnostic.code) : diagnostic.remedy));
  message.set_node(Shown(diagnostic.node));
  message.set_op(Shown(diagnostic.op));
}

// `module` names the open dimensions, and may be null.
void Fill(v1::TensorInfo& message, std::string_view name, const Type& type, const Module* module) {
  message.set_name(Shown(name));
  message.set_type(std::string(ToString(type.dtype)));
  message.set_unknown_rank(!type.shape.has_rank());
  if (!type.shape.has_rank()) return;
  for (const Dim& dim : type.shape.dims()) {
    message.add_dims(module == nullptr ? ToString(dim) : Shown(module->NameOf(dim)));
  }
}

Repeated<v1::TensorInfo> EndMessages(const Module& module, const std::vector<std::string>& names,
                                     const Values& values, std::string (*layout_of)(Value)) {
  Repeated<v1::TensorInfo> messages;
  for (size_t i = 0; i < names.size(); ++i) {
    v1::TensorInfo& message = *messages.Add();
    Fill(message, names[i], values[i].type(), &module);
    message.set_layout(layout_of(values[i]));
  }
  return messages;
}

}  // namespace

std::string Shown(std::string_view text) {
  return text.size() <= kMaxText ? Escaped(text) : Escaped(text.substr(0, kMaxText)) + "...";
}

v1::TensorInfo TensorMessage(std::string_view name, const Type& type) {
  v1::TensorInfo message;
  Fill(message, name, type, nullptr);
  return message;
}

Repeated<v1::Diagnostic> DiagnosticMessages(const Diagnostics& diagnostics, int64_t most) {
  Repeated<v1::Diagnostic> messages;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  int64_t left_out = 0;
  for (const Severity severity : {Severity::kError, Severity::kWarning, Severity::kInfo}) {
    for (const Diagnostic& diagnostic : diagnostics) {
      if (diagnostic.severity != severity ||
          !seen.emplace(diagnostic.node, diagnostic.message).second)
        continue;
      if (messages.size() < most) {
        Fill(*messages.Add(), diagnostic);
      } else {
        ++left_out;
      }
    }
  }
  if (left_out > 0) {
    Fill(*messages.Add(), {.severity = Severity::kInfo,
                           .code = Code::kLimitExceeded,
                           .message = Cat(left_out, " more diagnostics are left out"),
                           .remedy = "see to those above first"});
  }
  return messages;
}

Repeated<v1::Count> CountMessages(std::vector<std::pair<std::string, int64_t>> counts) {
  std::stable_sort(counts.begin(), counts.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  Repeated<v1::Count> messages;
  for (const auto& [name, count] : counts) {
    v1::Count& message = *messages.Add();
    message.set_name(Shown(name));
    message.set_count(count);
  }
  return messages;
}

Repeated<v1::TensorInfo> InputMessages(const Module& module) {
  return EndMessages(module, module.input_names, module.main().parameters(), LayoutOfInput);
}

Repeated<v1::TensorInfo> OutputMessages(const Module& module) {
  return EndMessages(module, module.output_names, module.main().results(), LayoutOfOutput);
}

Repeated<v1::SignatureInfo> SignatureMessages(const tf::Model& model) {
  Repeated<v1::SignatureInfo> messages;
  for (const tf::Signature& signature : model.all_signatures) {
    v1::SignatureInfo& message = *messages.Add();
    message.set_key(Shown(signature.key));
    for (const std::string& tag : signature.tags) message.add_tags(Shown(tag));
    for (const tf::SignatureTensor& input : signature.inputs) {
      Fill(*message.add_inputs(), input.key, {input.dtype, input.shape}, nullptr);
    }
    for (const tf::SignatureTensor& output : signature.outputs) {
      Fill(*message.add_outputs(), output.key, {output.dtype, output.shape}, nullptr);
    }
  }
  return messages;
}

Repeated<v1::Fusion> FusionMessages(const Module& module) {
  Repeated<v1::Fusion> messages;
  size_t names = 0;
  for (const Node* node : module.main().OrderedWithBodies()) {
    if (node->op().decompose == nullptr) continue;
    const std::vector<const Source*> sources = module.SourcesOf(node->origin(), kMaxFusedNodes);
    names += sources.size();
    if (names > kMaxFusedNodesInAll) break;
    if (sources.size() < 2) continue;
    v1::Fusion& message = *messages.Add();
    message.set_op(std::string(node->op().name));
    for (const Source* source : sources) message.add_nodes(Shown(source->name));
  }
  return messages;
}

void AddVerification(const Module& module, const Verification& verification, v1::Report& report) {
  for (size_t i = 0; i < verification.inputs.size(); ++i) {
    const Tensor& input = verification.inputs[i];
    Fill(*report.add_verified_inputs(), module.input_names[i],
         {input.dtype(), Shape::Of(input.dims())}, nullptr);
  }
  for (size_t i = 0; i < verification.outputs.size(); ++i) {
    const Verification::Output& output = verification.outputs[i];
    v1::VerifiedOutput& message = *report.add_verified_outputs();
    message.set_name(Shown(module.output_names[i]));
    message.set_compared(output.error.has_value());
    message.set_error(output.error.value_or(0));
    message.set_has_expected(output.error_from_expected.has_value());
    message.set_error_from_expected(output.error_from_expected.value_or(0));
    message.set_magnitude(output.magnitude);
    for (const Verification::Cost& cost : output.costs) {
      v1::ShrinkingCost& added = *message.add_costs();
      added.set_step(cost.step);
      added.set_error(cost.error);
    }
  }
}

}  // namespace thaw
