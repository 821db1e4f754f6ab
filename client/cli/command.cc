#include "client/cli/command.h"

#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <utility>

#include "client/cli/arguments.h"
#include "client/cli/completion.h"
#include "client/cli/conversion_flags.h"
#include "client/cli/destinations.h"
#include "client/cli/option_values.h"
#include "client/cli/server_options.h"
#include "client/cli/usage.h"
#include "core/base/nearest_name.h"
#include "core/base/text.h"

namespace thaw::cli {
namespace {

using Strings = std::vector<std::string>;

// CLI11's name for the group of options that are not shown.
constexpr const char* kHidden = "";

// Whether `typed` starts as `option` does, or has three letters in a row of it.
bool Resembles(std::string_view typed, std::string_view option) {
  typed.remove_prefix(std::min(typed.find_first_not_of('-'), typed.size()));
  for (size_t at = 0; at + 3 <= typed.size(); ++at) {
    if (option.find(typed.substr(at, 3)) != std::string_view::npos) return true;
  }
  return typed.size() > 1 && option.starts_with(Cat("--", typed.substr(0, 2)));
}

// The options that are shown, group by group.
std::vector<OptionUsage> OptionsOf(const CLI::App& command) {
  std::vector<const CLI::App*> groups =
      command.get_subcommands([](const CLI::App* app) { return app->get_name().empty(); });
  groups.insert(groups.begin(), &command);
  std::vector<OptionUsage> options;
  for (const CLI::App* group : groups) {
    for (const CLI::Option* option : group->get_options()) {
      if (option->get_group().empty() || option->get_lnames().empty()) continue;
      if (group != &command && option == group->get_help_ptr()) continue;
      options.push_back(
          {.group = group == &command ? "Options" : group->get_group(),
           .name = option->get_lnames().front(),
           .letter = Join(option->get_snames()),
           .value = option->get_expected_min() == 0 ? "" : option->get_type_name(),
           .help = option->get_description(),
           .is_repeatable = option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll});
    }
  }
  return options;
}

class Parser {
 public:
  // Declaring options takes time, so only the command that is named gets its own.
  explicit Parser(Strings arguments) : arguments_(WithCommandFirst(std::move(arguments))) {
    app_.require_subcommand(0, 1);
    app_.allow_extras();
    app_.set_help_flag("-h,--help", "Print this help");
    app_.add_flag("-V,--version", show_version_, "Print the version");
    const std::string_view first = arguments_.empty() ? std::string_view() : arguments_.front();
    for (const auto& [name, declare] : {std::pair("convert", &Parser::DeclareConvert),
                                        {"split", &Parser::DeclareSplit},
                                        {"inspect", &Parser::DeclareInspect},
                                        {"passes", &Parser::DeclarePasses},
                                        {"completion", &Parser::DeclareCompletion}}) {
      if (first != name && first != "completion") continue;
      CLI::App* command = app_.add_subcommand(name);
      (this->*declare)(*command);
      if (first == name) chosen_ = command;
    }
    if (chosen_ != &app_) chosen_->add_flag("--version", show_version_)->group(kHidden);
  }

  Command Parse() && {
    Strings arguments = Normalized(arguments_, OptionsOf(*chosen_));
    std::ranges::reverse(arguments);  // CLI11 takes them from the back.
    try {
      app_.parse(arguments);
    } catch (const CLI::CallForHelp&) {
      return {.text = Help(UsageOf(*chosen_))};
    } catch (const CLI::ParseError& error) {
      throw UsageError(error.what());
    }
    if (show_version_) return {.action = Command::Action::kShowVersion};
    RefuseExtras();
    const std::string& name = chosen_->get_name();
    if (name == "passes") return {.action = Command::Action::kListPasses, .json = command_.json};
    if (name == "completion") return {.text = Completion()};

    command_.action = name == "inspect" ? Command::Action::kInspect : Command::Action::kConvert;
    if (name == "split" && !command_.options.has_split()) {
      throw UsageError("say where to split, with --at, --scope or --around-unsupported");
    }
    FinishOptions(command_.options, command_.output);
    if (command_.output_folder.empty()) {
      ChooseModel();
      if (name != "inspect") PlanOne(command_);
    } else {
      PlanBatch(command_, models_, report_extensions_);
    }
    command_.server = server_.Finish();
    return std::move(command_);
  }

 private:
  CommandUsage UsageOf(const CLI::App& command) const {
    return {.name = &command == &app_ ? "" : command.get_name(), .options = OptionsOf(command)};
  }

  void DeclareConvert(CLI::App& app) {
    AddResultOptions(app, "The file to write; - is standard output");
    AddSharedOptions(app);
    AddCheckingFlags(*app.add_option_group("Checking"), &command_);
    AddBatchOptions(*app.add_option_group("Many models"));
    server_.AddTo(*app.add_option_group("Through a server"));
  }

  void DeclareSplit(CLI::App& app) {
    AddResultOptions(app, "The JSON manifest to write; the parts go beside it");
    AddSplitFlags(*app.add_option_group("Where to split"), &command_.options);
    AddSharedOptions(app);
    AddCheckingFlags(*app.add_option_group("Checking"), &command_);
    server_.AddTo(*app.add_option_group("Through a server"));
  }

  void DeclareInspect(CLI::App& app) {
    app.add_flag("--json", command_.json, "Print the description as JSON");
    app.add_flag("--graph-json", command_.graph_json,
                 "Print the whole graph, without weights, as JSON");
    AddSharedOptions(app);
    server_.AddTo(*app.add_option_group("Through a server"));
  }

  void DeclarePasses(CLI::App& app) {
    app.add_flag("--json", command_.json, "Print the list as JSON");
  }

  void DeclareCompletion(CLI::App& app) { app.add_option("SHELL", shell_); }

  void AddResultOptions(CLI::App& app, const char* output_help) {
    app.add_option("-o,--output", command_.output, output_help)->type_name("FILE");
    AddPath(app, "--report", "FILE", "Write a report: a page for FILE.html, else JSON",
            [this](const std::string& path) { command_.reports.push_back(path); })
        ->take_all();
    app.add_flag("--json", command_.json, "Print the report as JSON");
    app.add_flag_callback(
        "--detailed-report", [this] { command_.options.set_detailed_report(true); },
        "Add the scopes and largest weights to a JSON report");
  }

  void AddSharedOptions(CLI::App& app) {
    const auto add_model = [this](const std::string& path) { models_.push_back(path); };
    for (const char* name : {"MODEL", "--graphdef", "--input", "--saved-model", "--checkpoint"}) {
      app.add_option_function<std::string>(name, add_model)->group(kHidden);
    }
    app.add_flag("-q,--quiet", command_.quiet, "No progress, summary or warnings");
    app.add_flag("-v,--verbose,--debug", command_.verbose, "Print more, on a terminal or not");
    // Constants are always folded.
    app.add_flag("--fold-const")->group(kHidden);
    AddInterfaceFlags(*app.add_option_group("Inputs and outputs"), &command_.options);
    AddTargetFlags(*app.add_option_group("Result"), &command_.options);
    AddPassFlags(*app.add_option_group("Optimisation"), &command_.options);
  }

  void AddBatchOptions(CLI::App& app) {
    CLI::Option* folder =
        AddPath(app, "--output-dir", "DIR", "Convert each MODEL into this folder",
                [this](const std::string& path) { command_.output_folder = path; });
    app.add_option("-j,--jobs", command_.jobs, "Models at once; by default one for each CPU")
        ->check(CLI::Range(1, 1000).description(""))
        ->type_name("N")
        ->needs(folder);
    app.add_flag_callback(
           "--reports", [this] { report_extensions_.emplace_back(".json"); },
           "Write a JSON report beside each result")
        ->needs(folder);
    app.add_flag_callback(
           "--html-reports", [this] { report_extensions_.emplace_back(".html"); },
           "Write a page beside each result")
        ->needs(folder);
  }

  std::string Completion() const {
    std::vector<CommandUsage> commands = {UsageOf(app_)};
    for (const CLI::App* command : app_.get_subcommands(nullptr))
      commands.push_back(UsageOf(*command));
    return CompletionScript(shell_, commands);
  }

  void RefuseExtras() {
    Strings extras = app_.remaining(/*recurse=*/true);
    std::erase(extras, "--");
    if (chosen_ == &app_) {
      constexpr const char* kCommands = "convert, split, inspect, passes or completion";
      throw UsageError(extras.empty()
                           ? Cat("give a command: ", kCommands)
                           : Cat("'", extras.front(), "' is not a command; give ", kCommands));
    }
    for (const std::string& extra : extras) {
      if (extra.starts_with('-') && extra != kStandardStream)
        RefuseOption(extra.substr(0, extra.find('=')));
    }
    if (!command_.output_folder.empty()) {
      models_.insert(models_.end(), extras.begin(), extras.end());
    } else if (!extras.empty()) {
      throw UsageError(Cat("unexpected argument '", extras.front(), "'",
                           models_.empty() ? "" : "; give one model, and commas in lists",
                           chosen_->get_name() == "convert"
                               ? ". The output goes after -o, and several models need --output-dir"
                               : ""));
    }
  }

  [[noreturn]] void RefuseOption(const std::string& name) const {
    if (name == "--at" || name == "--scope" || name == "--around-unsupported") {
      throw UsageError(Cat(name, " is an option of 'thaw split'"));
    }
    Strings names;
    for (const OptionUsage& option : OptionsOf(*chosen_)) names.push_back("--" + option.name);
    std::vector<std::string_view> candidates(names.begin(), names.end());
    std::erase_if(candidates, [&](std::string_view other) { return !Resembles(name, other); });
    throw UsageError(Cat("unknown option '", name, "'", candidates.empty() ? "" : "; ",
                         SuggestNearest(name, candidates)));
  }

  void ChooseModel() {
    if (models_.empty() || models_.front().empty()) throw UsageError("give the path of a model");
    if (models_.size() > 1) {
      throw UsageError(Cat("give one model, not '", Join(models_, "' and '"),
                           "'; --input names a model, --inputs its tensors"));
    }
    command_.model = models_.front();
    if (command_.model == kStandardStream && isatty(STDIN_FILENO) != 0) {
      throw UsageError("standard input is a terminal; pipe a model in, or give its path");
    }
  }

  Strings arguments_;
  CLI::App app_{"", "thaw"};
  CLI::App* chosen_ = &app_;
  Command command_;
  bool show_version_ = false;
  std::string shell_;
  ServerOptions server_;
  Strings models_;
  Strings report_extensions_;
};

}  // namespace

Command ParseCommand(const Strings& arguments) { return Parser(arguments).Parse(); }

}  // namespace thaw::cli
