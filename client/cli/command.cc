#include "client/cli/command.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "client/cli/batch.h"
#include "client/cli/option_values.h"
#include "client/cli/server_options.h"
#include "core/base/nearest_name.h"
#include "core/base/text.h"

namespace thaw::cli {
namespace {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;
using Field = google::protobuf::RepeatedPtrField<std::string>;

constexpr int kLowestOpset = 13;
constexpr int kHighestOpset = 22;
// CLI11 leaves this group out of the help.
constexpr const char* kHidden = "";

// tf2onnx's options that have no counterpart, and what to do instead.
constexpr auto kInapplicable = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"--keras", "export the model with model.export(FOLDER), and convert that SavedModel"},
    {"--tflite", "convert the SavedModel or GraphDef that the TFLite file was made from"},
    {"--tfjs", "convert the SavedModel or GraphDef that the TensorFlow.js model was made from"},
    {"--dequantize", "it is for TFLite files, which thaw does not read"},
    {"--concrete-function", "save the function as a signature, and choose it with --signature"},
    {"--use-graph-names", "name the ends with --rename-inputs and --rename-outputs"},
    {"--load-op-libraries", "thaw does not run TensorFlow; pass such ops on with --custom-ops"},
    {"--target", "thaw writes standard ONNX, with no workarounds for one platform"},
    {"--continue-on-error", "thaw writes only whole models; 'thaw inspect' lists every fault"},
    {"--output-frozen-graph", "thaw makes no frozen GraphDef on the way"},
});

// Makes "--use_default" "--use-default", and rejoins a list that the shell split at a space after
// a comma.
Strings Normalized(const Strings& arguments) {
  Strings result;
  bool list_goes_on = false;
  for (auto next = arguments.begin(); next != arguments.end(); ++next) {
    std::string argument = *next;
    if (argument == "--") {
      result.insert(result.end(), next, arguments.end());
      break;
    }
    const bool is_option = argument.starts_with("--");
    const bool is_value = list_goes_on || (!result.empty() && result.back().starts_with("--"));
    if (is_option) {
      const auto name_end = std::find(argument.begin(), argument.end(), '=');
      std::replace(argument.begin(), name_end, '_', '-');
      const std::string_view name(argument.begin(), name_end);
      for (const auto& [option, instead] : kInapplicable) {
        if (name == option) throw UsageError(Cat(*next, " does not apply to thaw: ", instead));
      }
    }
    if (list_goes_on && !is_option && argument != "-o") {
      result.back() += argument;
    } else {
      result.push_back(argument);
    }
    list_goes_on = (is_option || is_value) && argument.ends_with(',');
  }
  return result;
}

bool IsSamePath(const fs::path& a, const fs::path& b) {
  std::error_code error;
  const fs::path first = fs::weakly_canonical(fs::path(".") / a, error);
  return !error && first == fs::weakly_canonical(fs::path(".") / b, error);
}

class Parser {
 public:
  Parser() {
    app_.require_subcommand(0, 1);
    app_.allow_extras();
    app_.get_formatter()->column_width(34);
    app_.add_flag("--version", show_version_, "Print the version and exit");
    app_.footer(
        "Exit status: 0 done; 1 the model was refused; 2 wrong usage; 3 the server was "
        "unreachable or busy.");

    convert_ = app_.add_subcommand("convert", "Convert a TensorFlow model to ONNX");
    convert_->add_option("-o,--output", command_.output, "The file to write")->type_name("FILE");
    convert_->add_option("--report", command_.report, "Write a report as JSON; - prints it")
        ->type_name("FILE");
    convert_->add_flag("-q,--quiet", command_.quiet, "Print only errors");
    AddSharedOptions(*convert_);
    AddCheckingOptions(*convert_->add_option_group("Checking"));
    AddBatchOptions(*convert_->add_option_group("Many models"));

    split_ = app_.add_subcommand("split", "Convert a model as parts that run one after another");
    split_->add_option("-o,--output", command_.output, "The manifest to write")->type_name("FILE");
    split_->add_option("--report", command_.report, "Write a report as JSON; - prints it")
        ->type_name("FILE");
    split_->add_flag("-q,--quiet", command_.quiet, "Print only errors");
    v1::ConvertOptions* options = &command_.options;
    AddList(*split_, "--at", "Tensors to cut at",
            [options](const std::string& item) { options->mutable_split()->add_at(item); });
    AddList(*split_, "--scope", "Name scopes that each become a part",
            [options](const std::string& item) { options->mutable_split()->add_scopes(item); });
    split_->add_flag_callback(
        "--around-unsupported",
        [options] { options->mutable_split()->set_around_unsupported(true); },
        "Leave what cannot be converted to TensorFlow");
    AddSharedOptions(*split_);
    AddCheckingOptions(*split_->add_option_group("Checking"));

    inspect_ = app_.add_subcommand("inspect", "Describe a model, and all that would be refused");
    inspect_->add_flag("--json", command_.json, "Print the description as JSON");
    inspect_->add_flag("--graph-json", command_.graph_json,
                       "Print the whole graph, without its weights, as JSON");
    AddSharedOptions(*inspect_);

    passes_ = app_.add_subcommand("passes", "List the optimisation passes and their rules");
  }

  Command Parse(Strings arguments) && {
    std::reverse(arguments.begin(), arguments.end());  // CLI11 takes them from the back.
    try {
      app_.parse(arguments);
    } catch (const CLI::CallForHelp&) {
      return {.action = Command::Action::kShowHelp, .help = app_.help()};
    } catch (const CLI::ParseError& error) {
      throw UsageError(error.what());
    }
    if (show_version_) return {.action = Command::Action::kShowVersion};
    RefuseExtras();
    if (passes_->parsed()) return {.action = Command::Action::kListPasses};
    command_.action = inspect_->parsed() ? Command::Action::kInspect : Command::Action::kConvert;
    if (split_->parsed() && !command_.options.has_split()) {
      throw UsageError("say where to split, with --at, --scope or --around-unsupported");
    }
    if (command_.output_folder.empty()) {
      ChooseModel();
      if (!inspect_->parsed()) CheckOutput();
    } else {
      PlanBatch();
    }
    command_.server = server_.Finish();
    FinishOptions();
    return std::move(command_);
  }

 private:
  // An option that may be repeated; `take` gets each value.
  static CLI::Option* AddRepeated(CLI::App& app, const std::string& names, const std::string& help,
                                  std::function<void(const std::string&)> take) {
    const auto take_all = [take = std::move(take)](const Strings& values) {
      for (const std::string& value : values) take(value);
      return true;
    };
    return app.add_option(names, CLI::callback_t(take_all), help)->take_all();
  }

  static CLI::Option* AddList(CLI::App& app, const std::string& names, const std::string& help,
                              std::function<void(const std::string&)> take_item) {
    return AddRepeated(app, names, help,
                       [take_item = std::move(take_item)](const std::string& value) {
                         for (const std::string& item : SplitList(value)) take_item(item);
                       })
        ->type_name("LIST");
  }

  static CLI::Option* AddList(CLI::App& app, const std::string& names, const std::string& help,
                              Field* field) {
    return AddList(app, names, help, [field](const std::string& item) { *field->Add() = item; });
  }

  void AddSharedOptions(CLI::App& app) {
    const auto add_model = [this](const std::string& path) { models_.push_back(path); };
    app.add_option_function<std::string>("MODEL", add_model,
                                         "A GraphDef, SavedModel, checkpoint or archive")
        ->type_name("");
    for (const char* name : {"--graphdef", "--input", "--saved-model", "--checkpoint"}) {
      app.add_option_function<std::string>(name, add_model)->group(kHidden);
    }
    app.add_flag("-v,--verbose,--debug", command_.verbose, "Print more, on a terminal or not");
    // Constants are always folded.
    app.add_flag("--fold-const")->group(kHidden);
    AddInterfaceOptions(*app.add_option_group("Inputs and outputs"));
    AddTargetOptions(*app.add_option_group("Result"));
    AddPassOptions(*app.add_option_group("Optimisation"));
    server_.AddTo(*app.add_option_group("Through a server"));
  }

  void AddBatchOptions(CLI::App& app) {
    const auto set_folder = [this](const std::string& path) {
      command_.output_folder = NotEmpty("--output-dir", path);
    };
    CLI::Option* folder = app.add_option_function<std::string>(
                                 "--output-dir", set_folder, "Convert each MODEL into this folder")
                              ->type_name("DIR");
    app.add_option("-j,--jobs", command_.jobs, "Models at once; by default one for each CPU")
        ->check(CLI::Range(1, 1000).description(""))
        ->type_name("N")
        ->needs(folder);
    app.add_flag("--reports", with_reports_, "Write a report beside each result")->needs(folder);
  }

  void AddPassOptions(CLI::App& app) {
    v1::ConvertOptions* options = &command_.options;
    const auto set_level = [options](const std::string& level) {
      if (level != "none" && level != "default") {
        throw UsageError(Cat("--optimize must be none or default, not '", level, "'"));
      }
      if (level == "none") options->set_optimization(v1::OPTIMIZATION_NONE);
    };
    app.add_option_function<std::string>("--optimize", set_level, "none or default")
        ->type_name("LEVEL");
    AddList(app, "--disable-pass", "Passes or rules to leave out; see 'thaw passes'",
            options->mutable_disabled_passes());
  }

  void AddCheckingOptions(CLI::App& app) {
    v1::ConvertOptions* options = &command_.options;
    const auto verify = [options] { options->set_verify(true); };
    app.add_flag_callback("--verify", verify, "Check that the passes keep the model's answers");
    const auto use_data = [this](const std::string& path) {
      command_.verify_data = NotEmpty("--verify-data", path);
      command_.options.set_verify_data("verify-data.npz");
    };
    app.add_option_function<std::string>("--verify-data", use_data,
                                         "Verify on these inputs, and any expected outputs")
        ->type_name("FILE.npz");
    const auto set_tolerance = [options, verify](const std::string& text) {
      double tolerance = 0;
      if (!absl::SimpleAtod(text, &tolerance) || !(tolerance > 0 && tolerance <= 1)) {
        throw UsageError(Cat("--verify-tolerance must be above 0 and at most 1, not '", text, "'"));
      }
      options->set_verify_tolerance(tolerance);
      verify();
    };
    app.add_option_function<std::string>("--verify-tolerance", set_tolerance,
                                         "Verify, to this relative error; 1e-3 for float32")
        ->type_name("X");
    const auto dump_into = [this](const std::string& path) {
      command_.dump_folder = NotEmpty("--dump-ir", path);
      command_.options.set_dump_ir(true);
    };
    app.add_option_function<std::string>("--dump-ir", dump_into,
                                         "Write the IR as text after each step")
        ->type_name("DIR");
  }

  static std::string NotEmpty(std::string_view option, const std::string& path) {
    if (path.empty()) throw UsageError(Cat(option, " needs a path"));
    return path;
  }

  void AddInterfaceOptions(CLI::App& app) {
    v1::ConvertOptions* options = &command_.options;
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

  void AddTargetOptions(CLI::App& app) {
    v1::ConvertOptions* options = &command_.options;
    app.add_option("--format", format_, "onnx or mslite")->type_name("NAME");
    app.add_option_function<std::string>(
           "--precision",
           [options](const std::string& value) {
             if (value != "fp16")
               throw UsageError(Cat("--precision must be fp16, not '", value, "'"));
             options->set_precision(v1::PRECISION_FP16);
           },
           "fp16: store and compute in float16")
        ->type_name("TYPE");
    app.add_option_function<std::string>(
           "--quantize",
           [options](const std::string& value) {
             if (value != "weights")
               throw UsageError(Cat("--quantize must be weights, not '", value, "'"));
             options->set_quantize(v1::QUANTIZE_WEIGHTS);
           },
           "weights: store the weights as int8")
        ->type_name("WHAT");
    AddList(app, "--outline", "Name scopes to keep as ONNX local functions",
            options->mutable_outline());
    app.add_option_function<std::string>(
           "--opset",
           [options](const std::string& value) { options->set_opset(ParseOpset(value)); },
           "13 to 22; by default 18, or later if the model needs it")
        ->type_name("N");
    app.add_flag_callback(
        "--external-data,--large-model", [options] { options->set_external_data(true); },
        "Write the weights beside the model, even under 2 GB");
    app.add_flag_callback(
        "--allow-float32", [options] { options->set_allow_float32(true); },
        "Compute float64 in float32 where there is no other way");
    AddList(app, "--extra-domain,--extra-opset", "Also use com.microsoft or ai.onnx.contrib",
            [this](const std::string& item) { domains_.push_back(ParseDomain(item)); });
    AddList(
        app, "--custom-ops", "Ops to write as they are: 'Op:domain[1=axis]'",
        [options](const std::string& item) { *options->add_custom_ops() = ParseCustomOp(item); });
  }

  static int ParseOpset(const std::string& text) {
    int opset = 0;
    if (!absl::SimpleAtoi(text, &opset) || opset < kLowestOpset || opset > kHighestOpset) {
      throw UsageError(
          Cat("--opset must be from ", kLowestOpset, " to ", kHighestOpset, ", not '", text, "'"));
    }
    return opset;
  }

  void RefuseExtras() {
    const Strings extras = app_.remaining(/*recurse=*/true);
    const auto extra =
        std::find_if(extras.begin(), extras.end(), [](const auto& text) { return text != "--"; });
    if (app_.get_subcommands().empty()) {
      throw UsageError(
          extra == extras.end()
              ? "give a command: convert, inspect or passes"
              : Cat("'", *extra, "' is not a command; give convert, inspect or passes"));
    }
    const auto option = std::find_if(extra, extras.end(), [](const std::string& text) {
      return text.starts_with('-') && text != "--";
    });
    if (option != extras.end()) {
      const Strings names = OptionNames(*app_.get_subcommands().front());
      const std::vector<std::string_view> candidates(names.begin(), names.end());
      const std::string name = option->substr(0, option->find('='));
      throw UsageError(Cat("unknown option '", name, "'; ", SuggestNearest(name, candidates)));
    }
    if (!command_.output_folder.empty()) {
      std::remove_copy(extra, extras.end(), std::back_inserter(models_), "--");
    } else if (extra != extras.end()) {
      throw UsageError(Cat("unexpected argument '", *extra,
                           "'; give one model, the output after -o, and commas in lists; several "
                           "models need --output-dir"));
    }
  }

  static Strings OptionNames(const CLI::App& command) {
    std::vector<const CLI::App*> groups = command.get_subcommands(nullptr);
    groups.push_back(&command);
    Strings names;
    for (const CLI::App* group : groups) {
      for (const CLI::Option* option : group->get_options()) {
        for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
      }
    }
    return names;
  }

  void ChooseModel() {
    if (models_.empty() || models_.front().empty()) throw UsageError("give the path of a model");
    if (models_.size() > 1) {
      throw UsageError(Cat("give one model, not '", Join(models_, "' and '"),
                           "'; --input names a model, --inputs its tensors"));
    }
    command_.model = models_.front();
  }

  void PlanBatch() {
    if (models_.empty() || std::ranges::count(models_, "") > 0)
      throw UsageError("give the paths of the models");
    if (!command_.output.empty()) throw UsageError("give -o or --output-dir, not both");
    if (!command_.report.empty())
      throw UsageError("with --output-dir, give --reports, not --report");
    if (!command_.dump_folder.empty()) throw UsageError("--dump-ir is for one model, with -o");
    const Strings names = ResultNames(models_);
    for (size_t i = 0; i < names.size(); ++i) {
      const std::string stem = fs::path(command_.output_folder) / names[i];
      command_.batch.push_back(
          {.model = models_[i],
           .output = stem + (ChooseFormat(format_, "") == v1::FORMAT_MSLITE ? ".ms" : ".onnx"),
           .report = with_reports_ ? stem + ".json" : ""});
    }
  }

  void CheckOutput() {
    const std::string& output = command_.output;
    if (output.empty()) throw UsageError("give the file to write with -o");
    const std::string name = fs::path(output).filename();
    if (name.empty() || output == "-") {
      throw UsageError(Cat("-o needs the name of a file, not '", output, "'"));
    }
    if (name.ends_with(".zip")) {
      throw UsageError(
          "thaw writes no archives; give -o a .onnx file, and large weights go beside it");
    }
    if (!command_.report.empty() &&
        (IsSamePath(command_.report, output) || IsSamePath(command_.report, output + ".data"))) {
      throw UsageError("--report names a file of the result");
    }
    if (!command_.report.empty() && IsSamePath(command_.report, command_.model)) {
      throw UsageError("--report names the model");
    }
    if (!command_.verify_data.empty() && IsSamePath(command_.report, command_.verify_data)) {
      throw UsageError("--report names the file of --verify-data");
    }
    command_.options.set_output_name(Escaped(name));
  }

  void FinishOptions() {
    v1::ConvertOptions& options = command_.options;
    options.set_format(ChooseFormat(format_, command_.output));
    // tf2onnx also wants the domains of custom ops listed, and the standard ai.onnx.ml.
    for (const v1::CustomOp& custom : options.custom_ops()) {
      const std::string& domain = custom.domain();
      if (domain != "com.microsoft" && domain != "ai.onnx.contrib") std::erase(domains_, domain);
    }
    std::erase(domains_, "ai.onnx.ml");
    for (const std::string& domain : domains_) options.add_extra_domains(domain);
  }

  CLI::App app_{"thaw turns TensorFlow models into optimised ONNX.", "thaw"};
  CLI::App* convert_ = nullptr;
  CLI::App* split_ = nullptr;
  CLI::App* inspect_ = nullptr;
  CLI::App* passes_ = nullptr;
  Command command_;
  bool show_version_ = false;
  bool with_reports_ = false;
  ServerOptions server_;
  Strings models_;
  Strings domains_;
  std::string format_;
};

}  // namespace

Command ParseCommand(const Strings& arguments) { return Parser().Parse(Normalized(arguments)); }

}  // namespace thaw::cli
