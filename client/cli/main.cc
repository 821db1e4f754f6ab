// The thaw command.
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/console.h"
#include "client/cli/describe.h"
#include "client/cli/json.h"
#include "client/cli/option_values.h"
#include "client/cli/result_sink.h"
#include "client/client.h"
#include "core/base/cpus.h"
#include "core/base/file_sink.h"
#include "core/base/local_model.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/convert.h"

namespace thaw::cli {
namespace {

constexpr int kDone = 0;
constexpr int kRefused = 1;
constexpr int kWrongUsage = 2;
constexpr int kServerUnavailable = 3;

Environment LocalEnvironment() {
  return {.threads = UsableCpus(), .open_scratch_file = []() -> absl::StatusOr<int> {
            absl::StatusOr<File> file = File::CreateUnnamed(TemporaryFolder());
            if (!file.ok()) return file.status();
            return file->Release();
          }};
}

CallObserver ObserverFor(Console& console) {
  return {.on_progress = std::bind_front(&Console::OnProgress, &console),
          .on_diagnostic = std::bind_front(&Console::OnDiagnostic, &console)};
}

absl::Status PrintResult(std::string_view text) {
  const bool is_written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  if (is_written) return absl::OkStatus();
  return absl::FailedPreconditionError(SystemError("cannot write to standard output").message());
}

// The code for a failure that came without a diagnostic.
Code CodeOf(const absl::Status& status) {
  if (absl::IsInvalidArgument(status)) return Code::kInvalidOption;
  if (absl::IsResourceExhausted(status)) return Code::kLimitExceeded;
  return absl::IsInternal(status) ? Code::kInternal : Code::kWriteFailed;
}

// Says why the command failed, unless the converter has, and returns the exit status.
int Fail(const Command& command, const absl::Status& status, Console& console) {
  v1::Diagnostic diagnostic;
  diagnostic.set_severity(v1::SEVERITY_ERROR);
  const bool is_about_model = absl::IsInvalidArgument(status) ||
                              absl::IsResourceExhausted(status) || absl::IsInternal(status) ||
                              absl::IsFailedPrecondition(status);
  if (command.server && !is_about_model) {
    diagnostic.set_code("server-unavailable");
    diagnostic.set_message(Escaped(Cat(*command.server, ": ", std::string(status.message()))));
    diagnostic.set_remedy(
        "check that a thaw-server runs there and try again, or leave out --server");
    console.OnDiagnostic(diagnostic);
    return kServerUnavailable;
  }
  if (!console.has_error()) {
    const Diagnostic cause = DiagnosticOf(status, CodeOf(status));
    diagnostic.set_code(std::string(ToString(cause.code)));
    diagnostic.set_message(cause.message);
    diagnostic.set_remedy(cause.remedy);
    console.OnDiagnostic(diagnostic);
  }
  return kRefused;
}

// Where --report goes, if anywhere.
class ReportWriter {
 public:
  ReportWriter(const std::string& path, const std::vector<FileId>& inputs)
      : path_(path), sink_(path, inputs) {}

  absl::Status CheckDestination() const {
    return is_file() ? sink_.CheckDestination() : absl::OkStatus();
  }

  absl::Status Write(const v1::Report& report) {
    if (path_.empty()) return absl::OkStatus();
    const std::string json = ToJson(report);
    if (!is_file()) return PrintResult(json);
    const absl::StatusOr<int> file = sink_.Create(path_, std::ssize(json));
    THAW_RETURN_IF_ERROR(file.status());
    THAW_RETURN_IF_ERROR(sink_.Write(*file, 0, json));
    return sink_.Commit();
  }

 private:
  bool is_file() const { return !path_.empty() && path_ != "-"; }

  std::string path_;
  FileSink sink_;
};

// The data to verify on goes along as one more file.
absl::StatusOr<LocalModel> MapInputs(const Command& command) {
  absl::StatusOr<LocalModel> model = MapLocalModel(command.model);
  if (!model.ok() || command.verify_data.empty()) return model;
  const absl::StatusOr<LocalModel> data = MapLocalModel(command.verify_data);
  THAW_RETURN_IF_ERROR(data.status());
  std::vector<ModelFile>& files = model->source.files;
  files.push_back({command.options.verify_data(), data->source.files.at(0).content});
  std::ranges::sort(files, {}, &ModelFile::name);
  model->ids.insert(model->ids.end(), data->ids.begin(), data->ids.end());
  return model;
}

absl::StatusOr<v1::Report> ConvertToFile(const Command& command, const LocalModel& model,
                                         Console& console) {
  ResultSink sink(command, model.ids);
  THAW_RETURN_IF_ERROR(sink.CheckDestination());
  absl::StatusOr<v1::Report> report =
      command.server ? Client(*command.server)
                           .Convert(model.source, command.options, sink, ObserverFor(console))
                     : Convert(model.source, command.options, sink, console, LocalEnvironment());
  THAW_RETURN_IF_ERROR(report.status());
  THAW_RETURN_IF_ERROR(sink.Commit());
  return report;
}

int RunConvert(const Command& command) {
  Console console(command.quiet, command.verbose);
  const absl::StatusOr<LocalModel> model = MapInputs(command);
  ReportWriter writer(command.report, model.ok() ? model->ids : std::vector<FileId>());
  if (const absl::Status status = writer.CheckDestination(); !status.ok()) {
    return Fail(command, status, console);
  }

  absl::StatusOr<v1::Report> report =
      model.ok() ? ConvertToFile(command, *model, console) : model.status();
  int exit_status = kDone;
  if (report.ok()) {
    console.Remark(Describe(*report, command.output, console.seconds(), command.verbose));
  } else {
    exit_status = Fail(command, report.status(), console);
    report = v1::Report();
    report->mutable_diagnostics()->Add(console.diagnostics().begin(), console.diagnostics().end());
  }
  console.ClearBar();
  if (const absl::Status status = writer.Write(*report); !status.ok()) {
    Console fresh(command.quiet, command.verbose);
    return Fail(command, status, fresh);
  }
  return exit_status;
}

absl::StatusOr<v1::Inspection> InspectPath(const Command& command, Console& console) {
  const absl::StatusOr<LocalModel> model = MapLocalModel(command.model);
  THAW_RETURN_IF_ERROR(model.status());
  if (command.server) {
    return Client(*command.server)
        .Inspect(model->source, command.options, command.graph_json, ObserverFor(console));
  }
  return Inspect(model->source, command.options, command.graph_json, console, LocalEnvironment());
}

int RunInspect(const Command& command) {
  Console console(command.quiet, command.verbose);
  absl::StatusOr<v1::Inspection> inspection = InspectPath(command, console);
  console.ClearBar();
  int exit_status = kDone;
  if (!inspection.ok()) {
    exit_status = Fail(command, inspection.status(), console);
    if (!command.json) return exit_status;
    inspection = v1::Inspection();
    inspection->mutable_diagnostics()->Add(console.diagnostics().begin(),
                                           console.diagnostics().end());
  }
  std::string text;
  if (command.json) {
    text = ToJson(*inspection);
  } else {
    text = command.graph_json ? inspection->graph_json() + "\n" : Describe(*inspection);
  }
  const absl::Status printed = PrintResult(text);
  return printed.ok() ? exit_status : Fail(command, printed, console);
}

int Run(const std::vector<std::string>& arguments) {
  Command command;
  try {
    command = ParseCommand(arguments);
  } catch (const UsageError& error) {
    std::fprintf(stderr, "error: %s\nRun 'thaw convert --help' or 'thaw inspect --help'.\n",
                 Escaped(error.what()).c_str());
    return kWrongUsage;
  }
  switch (command.action) {
    case Command::Action::kConvert:
      return RunConvert(command);
    case Command::Action::kInspect:
      return RunInspect(command);
    case Command::Action::kListPasses:
      return PrintResult(Describe(ListPasses())).ok() ? kDone : kRefused;
    case Command::Action::kShowHelp:
      return PrintResult(command.help).ok() ? kDone : kRefused;
    case Command::Action::kShowVersion:
      return PrintResult(Cat("thaw ", GetCapabilities().version, "\n")).ok() ? kDone : kRefused;
  }
  return kWrongUsage;
}

}  // namespace
}  // namespace thaw::cli

int main(int argc, char** argv) {
  // A limit on file size then fails the write, with a message, instead of ending the process.
  std::signal(SIGXFSZ, SIG_IGN);
  return thaw::cli::Run({argv + 1, argv + argc});
}
