#include "server/worker.h"

#include <chrono>
#include <new>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/spool.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/convert.h"
#include "thaw/worker/v1/job.pb.h"

namespace thaw::server {
namespace {

using worker::v1::Event;
using worker::v1::Job;
using worker::v1::Outcome;

constexpr std::chrono::milliseconds kProgressInterval(50);
constexpr const char* kOutOfMemory = "memory ran out";

// A failure means that the server is gone, and then this process is about to be killed.
void Send(const Channel& server, const Event& event) {
  server.Send(event.SerializeAsString()).IgnoreError();
}

// The core says only that memory ran out.
std::string WithMemoryLimit(std::string message, const Sandbox& sandbox) {
  if (message != kOutOfMemory) return message;
  return Cat(message, " at the server's limit of ", sandbox.bounds().memory_bytes,
             " bytes (--worker-memory)");
}

// Refuses a result past the limit before any disk space is taken for it.
class BoundedSink final : public ModelSink {
 public:
  BoundedSink(ModelSink& sink, int64_t limit) : sink_(sink), limit_(limit) {}

  absl::StatusOr<int> Create(std::string_view name, int64_t size) override {
    if (size > limit_ - used_) {
      return absl::ResourceExhaustedError(
          Cat("the result is larger than the server's limit of ", limit_, " bytes (--max-output)"));
    }
    used_ += size;
    return sink_.Create(name, size);
  }

  absl::Status Write(int file, int64_t offset, std::string_view bytes) override {
    return sink_.Write(file, offset, bytes);
  }

 private:
  ModelSink& sink_;
  const int64_t limit_;
  int64_t used_ = 0;
};

Limits LimitsOf(const worker::v1::Limits& limits) {
  return {.max_files = limits.max_files(),
          .max_unpacked_bytes = limits.max_unpacked_bytes(),
          .max_nodes = limits.max_nodes(),
          .max_nesting = limits.max_nesting(),
          .max_folded_bytes = limits.max_folded_bytes(),
          .max_diagnostics = limits.max_diagnostics()};
}

class Relay final : public Listener {
 public:
  Relay(const Channel& server, const Sandbox& sandbox) : server_(server), sandbox_(sandbox) {}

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
    event.mutable_diagnostic()->set_message(WithMemoryLimit(diagnostic.message(), sandbox_));
    Send(server_, event);
  }

 private:
  using Clock = std::chrono::steady_clock;

  const Channel& server_;
  const Sandbox& sandbox_;
  Clock::time_point next_progress_ = Clock::now();
};

absl::Status DoJob(Channel::Message message, Listener& listener, Outcome& outcome) {
  Job job;
  if (!job.ParseFromString(message.bytes) || message.files.size() != 4) {
    return absl::InternalError("the worker got a broken job");
  }
  Spool model(std::move(message.files[0]));
  Spool spool(std::move(message.files[1]));
  BoundedSink result(spool, job.limits().max_output_bytes());
  auto next_scratch = message.files.begin() + 2;
  const auto open_scratch_file = [&]() -> absl::StatusOr<int> {
    if (next_scratch == message.files.end()) return absl::InternalError("no scratch file is left");
    return next_scratch++->Release();
  };
  const Environment environment{.limits = LimitsOf(job.limits()),
                                .threads = job.threads(),
                                .open_scratch_file = open_scratch_file};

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
  for (const Spool::Entry& entry : spool.entries()) {
    v1::FileInfo& file = *outcome.add_files();
    file.set_name(entry.name);
    file.set_size(entry.size);
  }
  return absl::OkStatus();
}

}  // namespace

void ServeOneJob(const Sandbox& sandbox, const Channel& server) {
  absl::Status status = sandbox.Enter();
  absl::StatusOr<Channel::Message> message = server.Receive();
  if (!message.ok()) return;
  Relay relay(server, sandbox);
  Event event;
  Outcome& outcome = *event.mutable_outcome();
  try {
    if (status.ok()) status = DoJob(*std::move(message), relay, outcome);
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError(kOutOfMemory);
  }
  outcome.set_code(status.raw_code());
  outcome.set_message(WithMemoryLimit(std::string(status.message()), sandbox));
  Send(server, event);
}

}  // namespace thaw::server
