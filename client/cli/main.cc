// The thaw command.
#include <sys/resource.h>
#include <unistd.h>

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
#include "client/cli/destinations.h"
#include "client/cli/heap.h"
#include "client/cli/json.h"
#include "client/cli/new_folder.h"
#include "client/cli/option_values.h"
#include "client/cli/outcome.h"
#include "client/cli/report_page.h"
#include "client/cli/result_sink.h"
#include "client/cli/usage.h"
#include "client/client.h"
#include "core/base/cpus.h"
#include "core/base/file_sink.h"
#include "core/base/interruption.h"
#include "core/base/local_model.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/convert.h"

namespace thaw::cli {
namespace {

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
          .on_diagnostic = std::bind_front(&Console::OnDiagnostic, &console),
          .on_refusal = std::bind_front(&Console::OnRefusal, &console)};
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
ExitStatus Fail(const Command& command, const absl::Status& status, Console& console) {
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

absl::Status WriteReport(const std::string& path, const std::vector<FileId>& inputs,
                         const Outcome& outcome) {
  const std::string text =
      IsPage(path) ? ReportPage(outcome, GetCapabilities().version) : ToJson(outcome.report);
  if (path == kStandardStream) return PrintResult(text);
  FileSink sink(path, inputs);
  const absl::StatusOr<int> file = sink.Create(path, std::ssize(text));
  THAW_RETURN_IF_ERROR(file.status());
  THAW_RETURN_IF_ERROR(sink.Write(*file, 0, text));
  return sink.Commit();
}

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

// Makes a split's folder, and checks that the reports can be written.
absl::Status Prepare(const Command& command, const std::vector<FileId>& inputs, NewFolder& folder) {
  if (command.options.has_split()) {
    THAW_RETURN_IF_ERROR(folder.Make(std::filesystem::path(command.output).parent_path()));
  }
  for (const std::string& path : command.reports) {
    THAW_RETURN_IF_ERROR(FileSink(path, inputs).CheckDestination());
  }
  return absl::OkStatus();
}

// They may have been edited, or be in use, so they are not removed.
void WarnOfStaleParts(const Command& command, v1::Report& report, Console& console) {
  const std::vector<std::string> stale = StaleParts(command, report);
  if (stale.empty()) return;
  v1::Diagnostic& warning = *report.add_diagnostics();
  warning.set_severity(v1::SEVERITY_WARNING);
  warning.set_code(std::string(ToString(Code::kInvalidOption)));
  warning.set_message(Escaped(Cat("'", stale[0], "'",
                                  stale.size() > 1 ? Cat(" and ", stale.size() - 1, " more") : "",
                                  " beside the manifest must be from an earlier split")));
  warning.set_remedy("remove the parts that the manifest does not name, or use an empty folder");
  console.OnDiagnostic(warning);
}

Outcome RunConvert(const Command& command, const Engine& engine) {
  const std::string label = command.output_folder.empty() ? "" : command.model;
  Console console(command.quiet, command.verbose, label);
  Outcome outcome = {
      .model = command.model == kStandardStream ? "standard input" : command.model,
      .output = command.output == kStandardStream ? "standard output" : command.output};
  const absl::StatusOr<LocalModel> model = MapInputs(command);
  const std::vector<FileId> inputs = model.ok() ? model->ids : std::vector<FileId>();
  NewFolder folder;
  const absl::Status prepared = Prepare(command, inputs, folder);
  const absl::Status& ready = prepared.ok() ? model.status() : prepared;

  absl::StatusOr<v1::Report> report =
      ready.ok() ? ConvertToFile(command, engine, *model, console) : ready;
  outcome.seconds = console.seconds();
  if (report.ok()) {
    outcome.report = *std::move(report);
    if (command.options.has_split()) WarnOfStaleParts(command, outcome.report, console);
    console.Remark(Describe(outcome.report, outcome.output, outcome.seconds, command.verbose,
                            console.palette()));
  } else {
    outcome.status = Fail(command, report.status(), console);
    outcome.report = console.ReportOfFailure();
  }
  Console::ClearBar();
  for (const std::string& path : command.reports) {
    if (!prepared.ok() && path != kStandardStream) continue;
    if (const absl::Status status = WriteReport(path, inputs, outcome); !status.ok()) {
      Console fresh(command.quiet, command.verbose, label);
      outcome.status = Fail(command, status, fresh);
    }
  }
  return outcome;
}

ExitStatus Print(const Command& command, std::string_view text) {
  const absl::Status printed = PrintResult(text);
  if (printed.ok()) return kDone;
  Console console(command.quiet, command.verbose);
  return Fail(command, printed, console);
}

// Goes on past a failure, and returns the highest exit status.
ExitStatus RunBatch(Command command) {
  // It stays even if it is empty, since other batches may be writing into it.
  if (const absl::Status status = MakeFolder(command.output_folder).status(); !status.ok()) {
    Console console(command.quiet, command.verbose);
    return Fail(command, status, console);
  }
  const std::vector<Command::Item> items = std::exchange(command.batch, {});
  Engine engine(command);
  const int jobs = std::min<int>(command.jobs > 0 ? command.jobs : UsableCpus(), std::ssize(items));
  engine.threads = std::max(1, engine.threads / jobs);

  std::vector<Outcome> outcomes(items.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    Command one = command;
    for (size_t i = next++; i < items.size(); i = next++) {
      one.model = items[i].model;
      one.output = items[i].output;
      one.reports = items[i].reports;
      one.options.set_output_name(OutputName(one.output, one.options.format()));
      Outcome outcome = RunConvert(one, engine);
      outcomes[i] = command.json ? std::move(outcome) : Outcome{.status = outcome.status};
    }
  };
  {
    std::vector<std::jthread> others;
    for (int i = 1; i < jobs; ++i) others.emplace_back(work);
    work();
  }
  const size_t failed = items.size() - std::ranges::count(outcomes, kDone, &Outcome::status);
  if (failed > 0)
    std::fprintf(stderr, "%zu of %zu models were not converted\n", failed, items.size());
  return std::max(std::ranges::max_element(outcomes, {}, &Outcome::status)->status,
                  command.json ? Print(command, ToJson(outcomes)) : kDone);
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

ExitStatus RunInspect(const Command& command) {
  Console console(command.quiet, command.verbose);
  const absl::StatusOr<v1::Inspection> inspection = InspectPath(command, console);
  Console::ClearBar();
  if (!inspection.ok()) {
    const ExitStatus status = Fail(command, inspection.status(), console);
    v1::Inspection failure;
    *failure.mutable_diagnostics() = console.ReportOfFailure().diagnostics();
    return command.json ? std::max(status, Print(command, ToJson(failure))) : status;
  }
  if (command.json) return Print(command, ToJson(*inspection));
  return Print(command, command.graph_json ? inspection->graph_json() + "\n"
                                           : Describe(*inspection, Palette(STDOUT_FILENO)));
}

ExitStatus Run(const std::vector<std::string>& arguments) {
  Command command;
  try {
    command = ParseCommand(arguments);
  } catch (const UsageError& error) {
    const std::string text = Cat(Palette(STDERR_FILENO)(Palette::Colour::kRed, "error:"), " ",
                                 Escaped(error.what()), "\n", HelpHint(arguments));
    std::fputs(text.c_str(), stderr);
    return kWrongUsage;
  }
  switch (command.action) {
    case Command::Action::kConvert:
      return command.batch.empty() ? RunConvert(command, Engine(command)).status
                                   : RunBatch(command);
    case Command::Action::kInspect:
      return RunInspect(command);
    case Command::Action::kListPasses:
      return Print(command, command.json ? ToJson(ListPasses())
                                         : Describe(ListPasses(), Palette(STDOUT_FILENO)));
    case Command::Action::kPrint:
      return Print(command, command.text);
    case Command::Action::kShowVersion:
      return Print(command, Cat("thaw ", GetCapabilities().version, "\n"));
  }
  return kWrongUsage;
}

// Every file of a result stays open until all are whole, and a split may have thousands.
void AllowManyOpenFiles() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace
}  // namespace thaw::cli

int main(int argc, char** argv) {
  thaw::cli::PrepareHeapForLargeGraphs();
  thaw::cli::AllowManyOpenFiles();
  // A limit on file size then fails the write, with a message, instead of ending the process.
  std::signal(SIGXFSZ, SIG_IGN);
  thaw::StopCleanlyOnSignals(thaw::cli::Console::ClearBar);
  return thaw::cli::Run({argv + 1, argv + argc});
}
