// The thaw command.
#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/console.h"
#include "client/cli/describe.h"
#include "client/cli/heap.h"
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

// Who converts: servers, or else this process with so many threads.
struct Engine {
  std::optional<Client> client;
  int threads = UsableCpus();

  explicit Engine(const Command& command) {
    if (command.server) client.emplace(*command.server);
  }
};

Environment LocalEnvironment(const Engine& engine) {
  return {.threads = engine.threads, .open_scratch_file = []() -> absl::StatusOr<int> {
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

// The code and the remedy for a call that failed through no fault of the model's.
std::pair<const char*, const char*> AdviceFor(const absl::Status& status) {
  if (absl::IsUnauthenticated(status)) {
    return {"unauthenticated",
            "give the server's token with --token-file or THAW_TOKEN, over --tls"};
  }
  if (absl::IsDeadlineExceeded(status))
    return {"deadline-exceeded", "allow more time with --timeout"};
  return {"server-unavailable",
          "check that a thaw-server runs there, and whether it needs --tls; or leave out --server"};
}

// Says why the command failed, unless the converter has, and returns the exit status.
int Fail(const Command& command, const absl::Status& status, Console& console) {
  v1::Diagnostic diagnostic;
  diagnostic.set_severity(v1::SEVERITY_ERROR);
  const bool is_about_model = absl::IsInvalidArgument(status) ||
                              absl::IsResourceExhausted(status) || absl::IsInternal(status) ||
                              absl::IsFailedPrecondition(status);
  if (command.server && !is_about_model) {
    const auto [code, remedy] = AdviceFor(status);
    diagnostic.set_code(code);
    diagnostic.set_message(
        Escaped(Cat(Join(command.server->servers), ": ", std::string(status.message()))));
    diagnostic.set_remedy(remedy);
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

absl::StatusOr<v1::Report> ConvertToFile(const Command& command, const Engine& engine,
                                         const LocalModel& model, Console& console) {
  if (command.options.has_split()) {
    std::error_code shown_by_the_sink;
    std::filesystem::create_directories(std::filesystem::path(command.output).parent_path(),
                                        shown_by_the_sink);
  }
  ResultSink sink(command, model.ids);
  THAW_RETURN_IF_ERROR(sink.CheckDestination());
  absl::StatusOr<v1::Report> report =
      engine.client
          ? engine.client->Convert(model.source, command.options, sink, ObserverFor(console))
          : Convert(model.source, command.options, sink, console, LocalEnvironment(engine));
  THAW_RETURN_IF_ERROR(report.status());
  THAW_RETURN_IF_ERROR(sink.Commit());
  return report;
}

int RunConvert(const Command& command, const Engine& engine) {
  const std::string label = command.output_folder.empty() ? "" : command.model;
  Console console(command.quiet, command.verbose, label);
  const absl::StatusOr<LocalModel> model = MapInputs(command);
  ReportWriter writer(command.report, model.ok() ? model->ids : std::vector<FileId>());
  if (const absl::Status status = writer.CheckDestination(); !status.ok()) {
    return Fail(command, status, console);
  }

  absl::StatusOr<v1::Report> report =
      model.ok() ? ConvertToFile(command, engine, *model, console) : model.status();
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
    Console fresh(command.quiet, command.verbose, label);
    return Fail(command, status, fresh);
  }
  return exit_status;
}

// Goes on past a failure, and returns the highest exit status.
int RunBatch(Command command) {
  std::error_code error;
  std::filesystem::create_directories(command.output_folder, error);
  if (error) {
    Console console(command.quiet, command.verbose);
    return Fail(command,
                absl::FailedPreconditionError(Escaped(Cat(
                    "'", command.output_folder, "': cannot make the folder: ", error.message()))),
                console);
  }
  const std::vector<Command::Item> items = std::exchange(command.batch, {});
  Engine engine(command);
  const int jobs = std::min<int>(command.jobs > 0 ? command.jobs : UsableCpus(), std::ssize(items));
  engine.threads = std::max(1, engine.threads / jobs);

  std::vector<int> statuses(items.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    Command one = command;
    for (size_t i = next++; i < items.size(); i = next++) {
      one.model = items[i].model;
      one.output = items[i].output;
      one.report = items[i].report;
      one.options.set_output_name(Escaped(std::filesystem::path(one.output).filename().native()));
      statuses[i] = RunConvert(one, engine);
    }
  };
  {
    std::vector<std::jthread> others;
    for (int i = 1; i < jobs; ++i) others.emplace_back(work);
    work();
  }
  if (const size_t failed = items.size() - std::ranges::count(statuses, kDone); failed > 0) {
    std::fprintf(stderr, "%zu of %zu models were not converted\n", failed, items.size());
  }
  return std::ranges::max(statuses);
}

absl::StatusOr<v1::Inspection> InspectPath(const Command& command, Console& console) {
  const absl::StatusOr<LocalModel> model = MapLocalModel(command.model);
  THAW_RETURN_IF_ERROR(model.status());
  const Engine engine(command);
  if (engine.client) {
    return engine.client->Inspect(model->source, command.options, command.graph_json,
                                  ObserverFor(console));
  }
  return Inspect(model->source, command.options, command.graph_json, console,
                 LocalEnvironment(engine));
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
      return command.batch.empty() ? RunConvert(command, Engine(command)) : RunBatch(command);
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
  thaw::cli::PrepareHeapForLargeGraphs();
  // A limit on file size then fails the write, with a message, instead of ending the process.
  std::signal(SIGXFSZ, SIG_IGN);
  return thaw::cli::Run({argv + 1, argv + argc});
}
