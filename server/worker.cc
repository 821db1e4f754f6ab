#include "server/worker.h"

#include <chrono>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/spool.h"
#include "core/base/status.h"
#include "core/convert.h"
#include "thaw/worker/v1/job.pb.h"

namespace thaw::server {
namespace {

using worker::v1::Event;
using worker::v1::Job;
using worker::v1::Outcome;

constexpr std::chrono::milliseconds kProgressInterval(50);

// A failure means that the server is gone, and then this process is about to be killed.
void Send(const Channel& server, const Event& event) {
  server.Send(event.SerializeAsString()).IgnoreError();
}

class Relay final : public Listener {
 public:
  explicit Relay(const Channel& server) : server_(server) {}

  void OnProgress(std::string_view stage, double fraction) override {
    if (Clock::now() < next_progress_) return;
    next_progress_ = Clock::now() + kProgressInterval;
    Event event;
    event.mutable_progress()->set_stage(std::string(stage));
    event.mutable_progress()->set_fraction(fraction);
    Send(server_, event);
  }

  void OnDiagnostic(const v1::Diagnostic& diagnostic) override {
    Event event;
    *event.mutable_diagnostic() = diagnostic;
    Send(server_, event);
  }

 private:
  using Clock = std::chrono::steady_clock;

  const Channel& server_;
  Clock::time_point next_progress_ = Clock::now();
};

absl::Status DoJob(Channel::Message message, Listener& listener, Outcome& outcome) {
  Job job;
  if (!job.ParseFromString(message.bytes) || message.files.size() != 3) {
    return absl::InternalError("the worker got a broken job");
  }
  Spool model(std::move(message.files[0]));
  Spool result(std::move(message.files[1]));
  const Environment environment{.threads = job.threads(),
                                .open_scratch_file = [&] { return message.files[2].Release(); }};

  for (const v1::FileInfo& file :
       job.has_convert() ? job.convert().files() : job.inspect().files()) {
    THAW_RETURN_IF_ERROR(model.Declare(file.name(), file.size()));
  }
  const absl::StatusOr<ModelSource> source = model.Map();
  THAW_RETURN_IF_ERROR(source.status());

  if (job.has_convert()) {
    absl::StatusOr<v1::Report> report =
        Convert(*source, job.convert().options(), result, listener, environment);
    THAW_RETURN_IF_ERROR(report.status());
    *outcome.mutable_report() = *std::move(report);
  } else {
    const bool with_graph = job.inspect().with_graph_json();
    absl::StatusOr<v1::Inspection> inspection =
        Inspect(*source, job.inspect().options(), with_graph, listener, environment);
    THAW_RETURN_IF_ERROR(inspection.status());
    if (with_graph) {
      const std::string& json = inspection->graph_json();
      THAW_RETURN_IF_ERROR(result.Create("graph.json", std::ssize(json)).status());
      THAW_RETURN_IF_ERROR(result.Write(0, 0, json));
      inspection->clear_graph_json();
    }
    *outcome.mutable_inspection() = *std::move(inspection);
  }
  for (const Spool::Entry& entry : result.entries()) {
    v1::FileInfo& file = *outcome.add_files();
    file.set_name(entry.name);
    file.set_size(entry.size);
  }
  return absl::OkStatus();
}

}  // namespace

void ServeOneJob(const Channel& server) {
  absl::StatusOr<Channel::Message> message = server.Receive();
  if (!message.ok()) return;
  Relay relay(server);
  Event event;
  Outcome& outcome = *event.mutable_outcome();
  const absl::Status status = DoJob(*std::move(message), relay, outcome);
  outcome.set_code(status.raw_code());
  outcome.set_message(std::string(status.message()));
  Send(server, event);
}

}  // namespace thaw::server
