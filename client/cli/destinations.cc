#include "client/cli/destinations.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/cli/option_values.h"
#include "core/base/file.h"
#include "core/base/text.h"

namespace thaw::cli {
namespace {

namespace fs = std::filesystem;

std::string ResultName(const std::string& model) {
  std::error_code error;
  fs::path path = fs::absolute(model, error).lexically_normal();
  if (!path.has_filename() ||
      (path.stem() == "saved_model" && path.extension().native().starts_with(".pb"))) {
    path = path.parent_path();
  }
  std::string name = path.filename();
  // A version in a TensorFlow Serving folder.
  if (name.find_first_not_of("0123456789") == std::string::npos) {
    return Cat(path.parent_path().filename().native(), "-", name);
  }
  for (const std::string_view extension :
       {".pb", ".pbtxt", ".zip", ".tar.gz", ".tgz", ".tar", ".meta", ".index"}) {
    if (name.size() > extension.size() && name.ends_with(extension)) {
      return name.substr(0, name.size() - extension.size());
    }
  }
  return name;
}

const char* ExtensionOf(v1::Format format) { return format == v1::FORMAT_MSLITE ? ".ms" : ".onnx"; }

bool IsSamePath(const fs::path& a, const fs::path& b) {
  if (a == kStandardStream || b == kStandardStream) return false;
  std::error_code error;
  const fs::path first = fs::weakly_canonical(fs::path(".") / a, error);
  return !error && first == fs::weakly_canonical(fs::path(".") / b, error);
}

bool IsTerminal(const std::string& path) {
  if (path == kStandardStream) return isatty(STDOUT_FILENO) != 0;
  std::error_code missing;
  return fs::is_character_file(path, missing) &&
         isatty(
             File(open(path.c_str(), O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)).descriptor()) !=
             0;
}

void CheckOutput(const Command& command) {
  const std::string& output = command.output;
  if (command.options.has_split()) {
    if (!output.ends_with(".json") || fs::path(output).stem() == ".json") {
      throw UsageError(
          "give the manifest to write with -o, such as -o parts/model.json; the parts go beside "
          "it");
    }
    return;
  }
  if (output.empty()) throw UsageError("give the file to write with -o, such as -o model.onnx");
  if (!fs::path(output).has_filename()) {
    throw UsageError(
        Cat("-o needs the name of a file, not '", output, "'; --output-dir takes a folder"));
  }
  if (output.ends_with(".zip")) {
    throw UsageError(
        "thaw writes no archives; give -o a .onnx file, and large weights go beside it");
  }
  if (IsPage(output))
    throw UsageError("-o names the converted model; --report names the page about it");
  if (IsTerminal(output)) {
    throw UsageError(
        "a model is binary, and is not written to a terminal; give -o a file, or use a pipe");
  }
  if (output == kStandardStream && command.options.external_data()) {
    throw UsageError("--external-data makes two files, so -o must name a file");
  }
}

// As "model.part0.onnx" is after "model.json".
bool IsNamedAsPart(const fs::path& file, const fs::path& manifest) {
  const std::string start = manifest.stem().native() + ".part";
  const std::string name = file.filename();
  return name.starts_with(start) && absl::ascii_isdigit(name[start.size()]);
}

void CheckReport(const Command& command, const std::string& report) {
  const std::string& output = command.output;
  const bool is_part =
      command.options.has_split() && IsNamedAsPart(report, output) &&
      IsSamePath(fs::path(report).replace_filename(fs::path(output).filename()), output);
  if (is_part || IsSamePath(report, output) || IsSamePath(report, output + ".data")) {
    throw UsageError("--report names a file of the result");
  }
  for (const char* extension : {".pdf", ".md", ".csv", ".xml", ".svg", ".png"}) {
    if (absl::EndsWithIgnoreCase(report, extension)) {
      throw UsageError(Cat("a report is a page (.html) or JSON (.json), not ", extension));
    }
  }
  if (IsSamePath(report, command.model)) throw UsageError("--report names the model");
  if (!command.verify_data.empty() && IsSamePath(report, command.verify_data)) {
    throw UsageError("--report names the file of --verify-data");
  }
  if (report == kStandardStream && (output == kStandardStream || output == "/dev/stdout")) {
    throw UsageError("the model and the report cannot both go to standard output");
  }
}

}  // namespace

void PlanOne(Command& command) {
  CheckOutput(command);
  if (command.json && std::ranges::count(command.reports, kStandardStream) == 0) {
    command.reports.emplace_back(kStandardStream);
  }
  for (const std::string& report : command.reports) CheckReport(command, report);
  command.options.set_output_name(OutputName(command.output, command.options.format()));
  if (std::ranges::any_of(command.reports, IsPage)) command.options.set_detailed_report(true);
}

void PlanBatch(Command& command, const std::vector<std::string>& models,
               const std::vector<std::string>& report_extensions) {
  if (models.empty() || std::ranges::count(models, "") > 0) {
    throw UsageError("give the paths of the models");
  }
  if (std::ranges::count(models, kStandardStream) > 0) {
    throw UsageError("standard input is for one model, with -o");
  }
  if (!command.output.empty()) throw UsageError("give -o or --output-dir, not both");
  if (!command.reports.empty()) {
    throw UsageError("with --output-dir, give --reports or --html-reports, not --report");
  }
  if (!command.dump_folder.empty()) throw UsageError("--dump-ir is for one model, with -o");
  if (std::ranges::any_of(report_extensions, IsPage)) command.options.set_detailed_report(true);

  std::map<std::string, const std::string*> owners;
  for (const std::string& model : models) {
    const std::string name = ResultName(model);
    if (const auto [owner, is_new] = owners.emplace(name, &model); !is_new) {
      throw UsageError(Cat("the results of '", *owner->second, "' and '", model,
                           "' would both be called '", name, "'; convert them apart"));
    }
    const std::string stem = fs::path(command.output_folder) / name;
    command.batch.push_back(
        {.model = model, .output = stem + ExtensionOf(command.options.format())});
    for (const std::string& extension : report_extensions) {
      command.batch.back().reports.push_back(stem + extension);
    }
  }
}

std::vector<std::string> StaleParts(const Command& command, const v1::Report& report) {
  std::set<std::string> current;
  for (const v1::Part& part : report.parts()) current.insert({part.file(), part.file() + ".data"});
  std::vector<std::string> stale;
  std::error_code error;
  for (fs::directory_iterator entry((fs::path(".") / command.output).parent_path(), error);
       !error && entry != fs::directory_iterator(); entry.increment(error)) {
    const fs::path& path = entry->path();
    if (IsNamedAsPart(path, command.output) && !current.contains(path.filename()) &&
        !IsSamePath(path, command.model)) {
      stale.push_back(path.filename());
    }
  }
  std::ranges::sort(stale);
  return stale;
}

std::string OutputName(const std::string& output, v1::Format format) {
  if (output == kStandardStream) return Cat("model", ExtensionOf(format));
  return Escaped(fs::path(output).filename().native());
}

bool IsPage(const std::string& path) {
  return absl::EndsWithIgnoreCase(path, ".html") || absl::EndsWithIgnoreCase(path, ".htm");
}

}  // namespace thaw::cli
