#include "server/worker.h"

#include <chrono>
#include <new>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/text.h"
#include "core/convert.h"
#include "server/job/run.h"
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

class Relay final : public Listener {
 public:
  Relay(const Channel& server, const Sandbox& sandbox, Outcome& outcome)
      : server_(server), sandbox_(sandbox), outcome_(outcome) {}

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

  void OnRefusal(const v1::Report& report) override {
    *outcome_.mutable_report() = report;
    for (v1::Diagnostic& diagnostic : *outcome_.mutable_report()->mutable_diagnostics()) {
      diagnostic.set_message(WithMemoryLimit(diagnostic.message(), sandbox_));
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  const Channel& server_;
  const Sandbox& sandbox_;
  Outcome& outcome_;
  Clock::time_point next_progress_ = Clock::now();
};

absl::Status TakeJob(Channel::Message message, Listener& listener, Outcome& outcome) {
  Job job;
  if (!job.ParseFromString(message.bytes) || message.files.size() != kFilesOfJob) {
    return absl::InternalError("the worker got a broken job");
  }
  return RunJob(job, std::move(message.files), listener, outcome);
}

class NullSink final : public ModelSink {
 public:
  absl::StatusOr<int> Create(std::string_view /*name*/, int64_t /*size*/) override { return 0; }
  absl::Status Write(int /*file*/, int64_t /*offset*/, std::string_view /*bytes*/) override {
    return absl::OkStatus();
  }
};

}  // namespace

void WarmUp() {
  const ModelSource source{.files = {{.name = "m.pbtxt", .content = Buffer(std::string(R"(
      node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
      node { name: "y" op: "Relu" input: "x" attr { key: "T" value { type: DT_FLOAT } } })"))}}};
  NullSink sink;
  Listener listener;
  v1::ConvertOptions options;
  for (const v1::Format format : GetCapabilities().formats) {
    options.set_format(format);
    Convert(source, options, sink, listener).IgnoreError();
  }
}

void ServeOneJob(const Sandbox& sandbox, const Channel& server) {
  absl::Status status = sandbox.Enter();
  absl::StatusOr<Channel::Message> message = server.Receive();
  if (!message.ok()) return;
  Event event;
  Outcome& outcome = *event.mutable_outcome();
  Relay relay(server, sandbox, outcome);
  try {
    if (status.ok()) status = TakeJob(*std::move(message), relay, outcome);
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError(kOutOfMemory);
  }
  outcome.set_code(status.raw_code());
  outcome.set_message(WithMemoryLimit(std::string(status.message()), sandbox));
  Send(server, event);
}

}  // namespace thaw::server
