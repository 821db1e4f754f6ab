#include "core/convert.h"

#include <algorithm>
#include <chrono>
#include <new>

#include "core/base/text.h"
#include "core/ir/opaque.h"
#include "core/ir_dump.h"
#include "core/model_ends.h"
#include "core/options.h"
#include "core/passes/pipeline.h"
#include "core/report.h"
#include "core/target.h"
#include "core/targets/onnx/target.h"
#include "core/tf_parser/forms/census.h"
#include "core/tf_parser/forms/graph_json.h"
#include "core/tf_parser/registry.h"

namespace thaw {
namespace {

template <typename Map>
Repeated<v1::Count> CountsOf(const Map& counts) {
  return CountMessages({counts.begin(), counts.end()});
}

// The stages that Convert and Inspect share. Each tells whether the model is still unrefused.
class Conversion {
 public:
  Conversion(ModelSource source, const v1::ConvertOptions& options, Listener& listener,
             const Environment& environment)
      : source_(std::move(source)),
        options_(options),
        listener_(listener),
        environment_(environment) {}

  bool Read() {
    return Stage("read", [&] {
      target_.emplace(options_);
      pipeline_ = PipelineOptionsOf(options_);
      verify_data_ = TakeVerifyData(options_, environment_, source_);
      for (const ModelFile& file : source_.files) {
        report_.set_input_bytes(report_.input_bytes() + std::ssize(file.content));
      }
      model_ = tf::OpenModel(source_, OpenOptionsOf(options_, environment_));
      report_.set_form(model_->form);
      *report_.mutable_ops_before() = CountsOf(tf::CountOps(model_->graph));
    });
  }

  bool Describe(std::string& graph_json) {
    return Stage("read", [&] { graph_json = tf::GraphJson(model_->graph); });
  }

  bool Plan() {
    const bool verifies = options_.verify() || verify_data_;
    return Stage("translate", [&] { imported_ = Import(); }) &&
           Stage("optimize", [&] { Optimize(*imported_.module); }) &&
           (!verifies || Stage("verify", [&] { Verify(*imported_.module); })) &&
           Stage("lower", [&] { Lower(*imported_.module); });
  }

  bool Write(ModelSink& sink) {
    return Stage("write", [&] {
      sink_status_ = WriteFiles(plan_.files, sink, environment_.threads,
                                [&](double fraction) { listener_.OnProgress("write", fraction); });
      if (sink_status_.ok()) sink_status_ = dump_.Write(target_->file_name(), sink);
      if (!sink_status_.ok()) Refuse(Code::kWriteFailed, std::string(sink_status_.message()));
    });
  }

  // Puts the diagnostics into the report.
  v1::Report& Finish() {
    *report_.mutable_diagnostics() =
        DiagnosticMessages(diagnostics_, environment_.limits.max_diagnostics);
    return report_;
  }

  // Tells the listener the diagnostics, and gives the status that they amount to.
  absl::Status Announce() {
    for (const v1::Diagnostic& diagnostic : Finish().diagnostics())
      listener_.OnDiagnostic(diagnostic);
    const Diagnostic* error = FirstError();
    if (error == nullptr || !sink_status_.ok()) return sink_status_;
    const v1::Diagnostic& shown = report_.diagnostics(0);
    const std::string text =
        shown.node().empty() ? shown.message() : Cat(shown.node(), ": ", shown.message());
    if (error->code == Code::kLimitExceeded) return absl::ResourceExhaustedError(text);
    return error->code == Code::kInternal ? absl::InternalError(text)
                                          : absl::InvalidArgumentError(text);
  }

  const tf::Model& model() const { return *model_; }

 private:
  const Diagnostic* FirstError() const {
    const auto error = std::find_if(
        diagnostics_.begin(), diagnostics_.end(),
        [](const Diagnostic& diagnostic) { return diagnostic.severity == Severity::kError; });
    return error == diagnostics_.end() ? nullptr : &*error;
  }

  bool Stage(const char* name, const std::function<void()>& work) {
    listener_.OnProgress(name, 0);
    const auto start = std::chrono::steady_clock::now();
    try {
      work();
    } catch (const Refusal& refusal) {
      diagnostics_.push_back(refusal.diagnostic());
    } catch (const std::bad_alloc&) {
      diagnostics_.push_back({.code = Code::kLimitExceeded, .message = "memory ran out"});
    } catch (const std::length_error&) {
      diagnostics_.push_back(
          {.code = Code::kLimitExceeded, .message = "a size in the model is too large"});
    } catch (const std::exception& error) {
      diagnostics_.push_back({.code = Code::kInternal, .message = error.what()});
    }
    v1::StageTime& time = *report_.add_stages();
    time.set_stage(name);
    time.set_seconds(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    listener_.OnProgress(name, 1);
    return FirstError() == nullptr;
  }

  tf::Imported Import() const {
    return tf::Import(*model_, ImportOptionsOf(options_, environment_));
  }

  void Optimize(Module& module) {
    PipelineOptions pipeline = pipeline_;
    if (options_.dump_ir()) {
      dump_.Add("translate", module);
      pipeline.after_step = [&](std::string_view step) { dump_.Add(step, module); };
    }
    thaw::Optimize(module, pipeline, rules_fired_);
    *report_.mutable_fusions() = FusionMessages(module);
  }

  void Verify(const Module& module) {
    // Such a model is refused in the next stage, together with all else that is wrong with it.
    if (!OpaqueCauses(module).empty()) return;
    const Verification verification =
        VerifyAnswers(module, {.read = [this] { return Import().module; },
                               .pipeline = pipeline_,
                               .arrays = verify_data_,
                               .tolerance = options_.verify_tolerance()});
    AddVerification(module, verification, report_);
    Add(verification.diagnostics);
  }

  void Add(const Diagnostics& more) {
    diagnostics_.insert(diagnostics_.end(), more.begin(), more.end());
  }

  void FinishEnds(Module& module) {
    DropUnusedInputs(module, imported_.droppable_inputs);
    RenameEnds(module, {options_.rename_inputs().begin(), options_.rename_inputs().end()},
               {options_.rename_outputs().begin(), options_.rename_outputs().end()});
    *report_.mutable_inputs() = InputMessages(module);
    *report_.mutable_outputs() = OutputMessages(module);
  }

  // Goes on past untranslated nodes, so that those and the target's refusals come together.
  void Lower(Module& module) {
    FinishEnds(module);
    Add(OpaqueCauses(module));
    plan_ = target_->Lower(module, target_->file_name(), rules_fired_);
    Add(module.diagnostics);
    report_.set_format(std::string(target_->name()));
    report_.set_opset(plan_.opset);
    report_.set_parameters(plan_.parameters);
    for (const NamedFile& file : plan_.files)
      report_.set_output_bytes(report_.output_bytes() + file.image.size());
    *report_.mutable_ops_after() = CountsOf(plan_.op_counts);
    *report_.mutable_rules_fired() = CountsOf(rules_fired_);
  }

  ModelSource source_;
  const v1::ConvertOptions& options_;
  Listener& listener_;
  const Environment& environment_;
  std::optional<Target> target_;
  PipelineOptions pipeline_;
  std::optional<std::vector<ModelFile>> verify_data_;
  IrDump dump_;
  std::unique_ptr<tf::Model> model_;
  tf::Imported imported_;
  thaw::Plan plan_;
  RuleCounts rules_fired_;
  Diagnostics diagnostics_;
  absl::Status sink_status_;
  v1::Report report_;
};

}  // namespace

absl::StatusOr<v1::Report> Convert(const ModelSource& source, const v1::ConvertOptions& options,
                                   ModelSink& sink, Listener& listener,
                                   const Environment& environment) {
  Conversion conversion(source, options, listener, environment);
  if (conversion.Read() && conversion.Plan()) conversion.Write(sink);
  if (absl::Status status = conversion.Announce(); !status.ok()) return status;
  return conversion.Finish();
}

absl::StatusOr<v1::Inspection> Inspect(const ModelSource& source, const v1::ConvertOptions& options,
                                       bool with_graph_json, Listener& listener,
                                       const Environment& environment) {
  Conversion conversion(source, options, listener, environment);
  v1::Inspection inspection;
  if (!conversion.Read() ||
      (with_graph_json && !conversion.Describe(*inspection.mutable_graph_json()))) {
    return conversion.Announce();
  }
  inspection.set_convertible(conversion.Plan());
  const v1::Report& report = conversion.Finish();
  inspection.set_form(report.form());
  inspection.set_parameters(report.parameters());
  inspection.set_input_bytes(report.input_bytes());
  *inspection.mutable_signatures() = SignatureMessages(conversion.model());
  *inspection.mutable_inputs() = report.inputs();
  *inspection.mutable_outputs() = report.outputs();
  *inspection.mutable_ops() = report.ops_before();
  *inspection.mutable_diagnostics() = report.diagnostics();
  return inspection;
}

std::vector<PassInfo> ListPasses() {
  std::vector<PassInfo> passes;
  for (const Pass& pass : AllPasses()) {
    passes.push_back({std::string(pass.name), std::string(pass.summary), pass.is_required});
    for (const Rule& rule : pass.rules == nullptr ? Rules() : pass.rules()) {
      passes.back().rules.emplace_back(rule.name);
    }
  }
  return passes;
}

Capabilities GetCapabilities() {
  Capabilities capabilities = {THAW_VERSION, onnx::kMinOpset, onnx::kMaxOpset, onnx::kDefaultOpset,
                               KnownExtraDomains()};
  for (const auto& [op, translator] : tf::AllTranslators()) {
    if (translator->translate != nullptr) capabilities.ops.emplace_back(op);
  }
  return capabilities;
}

}  // namespace thaw
