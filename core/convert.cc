#include "core/convert.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <new>
#include <set>

#include "core/base/text.h"
#include "core/ir/opaque.h"
#include "core/ir_dump.h"
#include "core/model_ends.h"
#include "core/options.h"
#include "core/passes/pipeline.h"
#include "core/report/details.h"
#include "core/report/messages.h"
#include "core/split/splitter.h"
#include "core/target.h"
#include "core/tf_parser/forms/census.h"
#include "core/tf_parser/forms/graph_json.h"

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
      TakeOptions();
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

  // In place of Read.
  bool ShareModelOf(const Conversion& other) {
    model_ = other.model_;
    return Stage("read", [&] { TakeOptions(); });
  }

  bool Plan() {
    while (!PlanOnce()) {
      if (!splitter_ || !splitter_->LeaveToTensorFlow(diagnostics_)) return false;
      diagnostics_.clear();
      rules_fired_.clear();
      dump_ = {};
      report_.clear_fusions();
      report_.clear_verified_inputs();
      report_.clear_verified_outputs();
    }
    return true;
  }

  bool Write(ModelSink& sink) {
    return Stage("write", [&] {
      sink_status_ = WriteFiles(plan_.files, sink, environment_.threads,
                                [&](double fraction) { listener_.OnProgress("write", fraction); });
      if (sink_status_.ok()) sink_status_ = dump_.Write(plan_.files[0].name, sink);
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
    if (options_.detailed_report()) details_.AddTo(report_, model_.get(), diagnostics_);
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

  // Once the model has been planned.
  v1::FormatSupport Support() const {
    std::set<std::string_view> nodes;
    std::map<std::string, int64_t> ops;
    for (const Diagnostic& diagnostic : diagnostics_) {
      if (diagnostic.severity != Severity::kError || diagnostic.op.empty()) continue;
      if (nodes.insert(diagnostic.node).second) ++ops[diagnostic.op];
    }
    v1::FormatSupport support;
    if (target_) support.set_format(std::string(target_->name()));
    support.set_convertible(FirstError() == nullptr);
    *support.mutable_refused_ops() = CountsOf(ops);
    return support;
  }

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
    AddTime(name, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    listener_.OnProgress(name, 1);
    return FirstError() == nullptr;
  }

  void AddTime(std::string_view stage, double seconds) {
    auto& times = *report_.mutable_stages();
    const auto earlier = std::find_if(times.begin(), times.end(), [&](const v1::StageTime& time) {
      return time.stage() == stage;
    });
    v1::StageTime& time = earlier == times.end() ? *times.Add() : *earlier;
    time.set_stage(std::string(stage));
    time.set_seconds(time.seconds() + seconds);
  }

  void TakeOptions() {
    target_.emplace(options_);
    pipeline_ = PipelineOptionsOf(options_);
    shrink_ = ShrinkOptionsOf(options_, environment_);
    if (options_.has_split()) splitter_.emplace(options_);
  }

  bool PlanOnce() {
    const bool verifies = options_.verify() || verify_data_;
    return Stage("translate", [&] { Translate(); }) &&
           Stage("optimize", [&] { splitter_ ? OptimizeParts() : OptimizeWhole(); }) &&
           (!verifies || Stage("verify",
                               [&] {
                                 splitter_ ? Verify(*splitter_->Joined(Import().module))
                                           : Verify(*imported_.module);
                               })) &&
           Stage("lower", [&] { Lower(); });
  }

  tf::Imported Import(tf::Handover* handover = nullptr) const {
    tf::ImportOptions options = ImportOptionsOf(options_, environment_);
    options.handover = handover;
    return tf::Import(*model_, options);
  }

  void Translate() {
    imported_ = Import(splitter_ ? splitter_->handover() : nullptr);
    if (options_.detailed_report()) details_.NoteTranslated(*imported_.module);
    OutlineOf(options_).RequireIn(*imported_.module);
  }

  void Optimize(Module& module) {
    PipelineOptions pipeline = pipeline_;
    if (options_.dump_ir()) {
      dump_.Add("translate", module);
      pipeline.after_step = [&](std::string_view step) { dump_.Add(step, module); };
    }
    thaw::Optimize(module, pipeline, rules_fired_);
    report_.mutable_fusions()->MergeFrom(FusionMessages(module));
  }

  void OptimizeWhole() {
    Module& module = *imported_.module;
    Optimize(module);
    if (options_.outline().empty()) return;
    for (const std::string& scope :
         OutlineOf(options_).Unmatched(module.main().OrderedWithBodies())) {
      diagnostics_.push_back(
          {.severity = Severity::kWarning,
           .code = Code::kInvalidOption,
           .message = Cat("no node is left of the scope '", scope, "' after optimising"),
           .remedy = "name a wider scope, or turn off the pass that fuses it"});
    }
  }

  void OptimizeParts() {
    const std::vector<std::string> own_names = FinishEnds();
    Add(imported_.module->diagnostics);
    splitter_->Divide(imported_, own_names, [&](Module& part) { Optimize(part); }, diagnostics_);
  }

  void Verify(const Module& module) {
    // Such a model is refused in the next stage, together with all else that is wrong with it.
    if (!OpaqueCauses(module).empty()) return;
    const Verification verification =
        VerifyAnswers(module, {.read = [this] { return Import().module; },
                               .pipeline = pipeline_,
                               .arrays = verify_data_,
                               .tolerance = options_.verify_tolerance(),
                               .shrink = shrink_});
    AddVerification(module, verification, report_);
    Add(verification.diagnostics);
  }

  void Add(const Diagnostics& more) {
    diagnostics_.insert(diagnostics_.end(), more.begin(), more.end());
  }

  // Gives the names that the remaining inputs had before.
  std::vector<std::string> FinishEnds() {
    Module& module = *imported_.module;
    DropUnusedInputs(module, imported_.droppable_inputs);
    std::vector<std::string> own_names = module.input_names;
    RenameEnds(module, {options_.rename_inputs().begin(), options_.rename_inputs().end()},
               {options_.rename_outputs().begin(), options_.rename_outputs().end()});
    *report_.mutable_inputs() = InputMessages(module);
    *report_.mutable_outputs() = OutputMessages(module);
    return own_names;
  }

  // Goes on past untranslated nodes, so that those and the target's refusals come together.
  thaw::Plan LowerModule(Module& module, const std::string& file_name) {
    Add(OpaqueCauses(module));
    Shrink(module, shrink_);
    thaw::Plan plan = target_->Lower(module, file_name, rules_fired_);
    Add(module.diagnostics);
    return plan;
  }

  void Lower() {
    Module& module = *imported_.module;
    if (options_.detailed_report()) details_.NoteOptimized(module);
    if (splitter_) {
      plan_ = splitter_->Lower(*target_, std::bind_front(&Conversion::LowerModule, this),
                               model_->graph, report_, diagnostics_);
    } else {
      FinishEnds();
      plan_ = LowerModule(module, target_->file_name());
    }
    report_.set_format(std::string(target_->name()));
    report_.set_opset(plan_.opset);
    report_.set_parameters(plan_.parameters);
    report_.clear_output_bytes();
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
  ShrinkOptions shrink_;
  std::optional<std::vector<ModelFile>> verify_data_;
  IrDump dump_;
  std::shared_ptr<const tf::Model> model_;
  std::optional<Splitter> splitter_;
  tf::Imported imported_;
  thaw::Plan plan_;
  RuleCounts rules_fired_;
  Diagnostics diagnostics_;
  absl::Status sink_status_;
  ReportDetails details_;
  v1::Report report_;
};

// Lowering edits a module, so each other format plans the model anew.
v1::FormatSupport SupportIn(v1::Format format, const Conversion& planned,
                            const v1::ConvertOptions& options, const Environment& environment) {
  if (format == std::max(options.format(), v1::FORMAT_ONNX)) return planned.Support();
  v1::ConvertOptions other = OptionsFor(format, options);
  other.clear_verify();
  Listener deaf;
  Conversion conversion({}, other, deaf, environment);
  if (conversion.ShareModelOf(planned)) conversion.Plan();
  return conversion.Support();
}

}  // namespace

absl::StatusOr<v1::Report> Convert(const ModelSource& source, const v1::ConvertOptions& options,
                                   ModelSink& sink, Listener& listener,
                                   const Environment& environment) {
  Conversion conversion(source, options, listener, environment);
  if (conversion.Read() && conversion.Plan()) conversion.Write(sink);
  if (absl::Status status = conversion.Announce(); !status.ok()) {
    listener.OnRefusal(conversion.Finish());
    return status;
  }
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
  for (const v1::Format format : kAllFormats) {
    *inspection.add_formats() = SupportIn(format, conversion, options, environment);
  }
  return inspection;
}

}  // namespace thaw
