#include "client/cli/conversion_flags.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "client/cli/option_values.h"
#include "core/base/text.h"

namespace thaw::cli {
namespace {

using Field = google::protobuf::RepeatedPtrField<std::string>;

constexpr int kLowestOpset = 13;
constexpr int kHighestOpset = 22;

CLI::Option* AddValue(CLI::App& app, const std::string& names, const std::string& type,
                      const char* help, const TakeValue& take) {
  return app.add_option_function<std::string>(names, take, help)->type_name(type);
}

// An option that may be repeated; `take` gets each value.
CLI::Option* AddRepeated(CLI::App& app, const std::string& names, const char* help,
                         TakeValue take) {
  const auto take_all = [take = std::move(take)](const std::vector<std::string>& values) {
    for (const std::string& value : values) take(value);
    return true;
  };
  return app.add_option(names, CLI::callback_t(take_all), help)->take_all();
}

void AddList(CLI::App& app, const std::string& names, const char* help, TakeValue take_item) {
  AddRepeated(app, names, help, [take_item = std::move(take_item)](const std::string& value) {
    for (const std::string& item : SplitList(value)) take_item(item);
  })->type_name("LIST");
}

void AddList(CLI::App& app, const std::string& names, const char* help, Field* field) {
  AddList(app, names, help, [field](const std::string& item) { *field->Add() = item; });
}

// An option that is either `usual`, which changes nothing, or `other`.
void AddChoice(CLI::App& app, const std::string& name, const char* usual, const char* other,
               const char* help, std::function<void()> choose_other) {
  AddValue(
      app, name, Cat(usual, "|", other), help,
      [=, choose_other = std::move(choose_other)](const std::string& value) {
        const std::string word = Keyword(value);
        if (word != usual && word != other) {
          throw UsageError(Cat(name, " must be ", usual, " or ", other, ", not '", value, "'"));
        }
        if (word == other) choose_other();
      });
}

int ParseOpset(const std::string& text) {
  int opset = 0;
  if (!absl::SimpleAtoi(text, &opset) || opset < kLowestOpset || opset > kHighestOpset) {
    throw UsageError(
        Cat("--opset must be from ", kLowestOpset, " to ", kHighestOpset, ", not '", text, "'"));
  }
  return opset;
}

double ParseTolerance(const std::string& text) {
  double tolerance = 0;
  if (!absl::SimpleAtod(text, &tolerance) || !(tolerance > 0 && tolerance <= 1)) {
    throw UsageError(Cat("--verify-tolerance must be above 0 and at most 1, not '", text, "'"));
  }
  return tolerance;
}

}  // namespace

CLI::Option* AddPath(CLI::App& app, const std::string& name, const char* type, const char* help,
                     TakeValue take) {
  return AddRepeated(app, name, help,
                     [name, take = std::move(take)](const std::string& path) {
                       if (path.empty()) throw UsageError(Cat(name, " needs a path"));
                       take(path);
                     })
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
}

void AddInterfaceFlags(CLI::App& app, v1::ConvertOptions* options) {
  AddList(app, "--inputs", "Tensors to feed, with shapes: 'a:0,b:0[1,-1,3]'",
          [options](const std::string& item) { *options->add_inputs() = ParseInput(item); });
  AddList(app, "--outputs", "Tensors, or keys of the signature, to compute",
          options->mutable_outputs());
  app.add_option("--signature,--signature-def", *options->mutable_signature(),
                 "The SavedModel's signature")
      ->type_name("KEY");
  AddList(app, "--tag,--tags", "The tags of the SavedModel's graph", options->mutable_tags());
  AddRepeated(app, "--set-input", "Replace an input by a constant: is_training=false",
              [options](const std::string& value) {
                for (const auto& input : ParseFixedInputs(value)) {
                  *options->add_fixed_inputs() = input;
                }
              })
      ->type_name("NAME=VALUE");
  AddList(app, "--use-default", "Placeholders that take their default",
          options->mutable_use_default());
  AddList(app, "--ignore-default", "Placeholders with a default that become plain inputs",
          options->mutable_ignore_default());
  CLI::Option* expose = app.add_flag_callback(
      "--expose-state", [options] { options->set_state(v1::STATE_HANDLING_EXPOSE); },
      "Make variables that carry over inputs and outputs");
  app.add_flag_callback(
         "--reset-state", [options] { options->set_state(v1::STATE_HANDLING_RESET); },
         "Start every run from the saved values")
      ->excludes(expose);
  AddList(app, "--inputs-as-nchw", "Channels-last inputs to present as channels-first",
          options->mutable_inputs_as_nchw());
  AddList(app, "--outputs-as-nchw", "Channels-last outputs to present as channels-first",
          options->mutable_outputs_as_nchw());
  AddList(app, "--rename-inputs", "New names for the inputs, in order",
          options->mutable_rename_inputs());
  AddList(app, "--rename-outputs", "New names for the outputs, in order",
          options->mutable_rename_outputs());
}

void AddTargetFlags(CLI::App& app, v1::ConvertOptions* options) {
  AddValue(app, "--format", "onnx|mslite", "By default mslite for -o FILE.ms, else onnx",
           [options](const std::string& name) { options->set_format(ChooseFormat(name, "")); });
  AddChoice(app, "--precision", "fp32", "fp16", "fp16 halves the size; the ends stay float32",
            [options] { options->set_precision(v1::PRECISION_FP16); });
  AddChoice(app, "--quantize", "none", "weights", "weights stores them as int8: a quarter the size",
            [options] { options->set_quantize(v1::QUANTIZE_WEIGHTS); });
  AddValue(app, "--opset", "N", "13 to 22; by default 18, or later if need be",
           [options](const std::string& value) { options->set_opset(ParseOpset(value)); });
  AddList(app, "--outline", "Name scopes to keep as ONNX local functions",
          options->mutable_outline());
  app.add_flag_callback(
      "--external-data,--large-model", [options] { options->set_external_data(true); },
      "Write the weights beside the model, even under 2 GB");
  app.add_flag_callback(
      "--allow-float32", [options] { options->set_allow_float32(true); },
      "Compute float64 in float32, for MindSpore Lite");
  AddList(app, "--extra-domain,--extra-opset", "Also use com.microsoft or ai.onnx.contrib",
          [options](const std::string& item) { options->add_extra_domains(ParseDomain(item)); });
  AddList(app, "--custom-ops", "Ops to write as they are: 'Op:domain[1=axis]'",
          [options](const std::string& item) { *options->add_custom_ops() = ParseCustomOp(item); });
}

void AddPassFlags(CLI::App& app, v1::ConvertOptions* options) {
  AddChoice(app, "--optimize", "default", "none", "none runs only the passes that are required",
            [options] { options->set_optimization(v1::OPTIMIZATION_NONE); });
  AddList(app, "--disable-pass", "Passes or rules to leave out; see 'thaw passes'",
          options->mutable_disabled_passes());
}

void AddSplitFlags(CLI::App& app, v1::ConvertOptions* options) {
  AddList(app, "--at", "Tensors to cut at: what they need, then the rest",
          [options](const std::string& item) { options->mutable_split()->add_at(item); });
  AddList(app, "--scope", "Name scopes that each become a part",
          [options](const std::string& item) { options->mutable_split()->add_scopes(item); });
  app.add_flag_callback(
      "--around-unsupported", [options] { options->mutable_split()->set_around_unsupported(true); },
      "Leave what cannot be converted as GraphDefs");
}

void AddCheckingFlags(CLI::App& app, Command* command) {
  v1::ConvertOptions* options = &command->options;
  app.add_flag_callback(
      "--verify", [options] { options->set_verify(true); },
      "Check that the passes keep the model's answers");
  AddPath(app, "--verify-data", "FILE.npz", "Verify on these inputs, and any expected outputs",
          [command](const std::string& path) {
            command->verify_data = path;
            command->options.set_verify_data("verify-data.npz");
          });
  AddValue(app, "--verify-tolerance", "X", "Verify, to this relative error; 1e-3 for float32",
           [options](const std::string& text) {
             options->set_verify_tolerance(ParseTolerance(text));
             options->set_verify(true);
           });
  AddPath(app, "--dump-ir", "DIR", "Write the IR as text after each step",
          [command](const std::string& path) {
            command->dump_folder = path;
            command->options.set_dump_ir(true);
          });
}

void FinishOptions(v1::ConvertOptions& options, const std::string& output) {
  if (options.format() == v1::FORMAT_UNSPECIFIED) options.set_format(ChooseFormat("", output));
  // tf2onnx also wants the domains of custom ops listed, and the standard ai.onnx.ml.
  std::set<std::string> needless = {"ai.onnx.ml"};
  for (const v1::CustomOp& custom : options.custom_ops()) needless.insert(custom.domain());
  needless.erase("com.microsoft");
  needless.erase("ai.onnx.contrib");
  for (const std::string& domain : std::exchange(*options.mutable_extra_domains(), {})) {
    if (!needless.contains(domain)) options.add_extra_domains(domain);
  }
}

}  // namespace thaw::cli
