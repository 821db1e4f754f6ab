#include "server/call.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <future>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/base/chunks.h"
#include "core/base/spool.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "server/job/request.h"
#include "server/job/run.h"
#include "server/pool/reason.h"

namespace thaw::server {
namespace {

using Clock = std::chrono::steady_clock;
using worker::v1::Event;
using worker::v1::Job;
using worker::v1::Outcome;

constexpr std::chrono::milliseconds kProgressInterval(50);

absl::Status Delivered(bool is_sent) {
  return is_sent ? absl::OkStatus() : absl::CancelledError("the caller is gone");
}

absl::Status OutOfScratch(const absl::Status& cause) {
  return Because("scratch-space", absl::UnavailableError(cause.message()));
}

absl::Status Empty(std::span<const int> files) {
  for (const int file : files) {
    if (ftruncate(file, 0) != 0 || lseek(file, 0, SEEK_SET) != 0) {
      return OutOfScratch(SystemError("cannot empty a scratch file"));
    }
  }
  return absl::OkStatus();
}

// What a worker has said. Only TakeProgress may be called while another thread calls Take.
class Events {
 public:
  explicit Events(int64_t max_diagnostics) : max_diagnostics_(max_diagnostics) {}

  // True for the last.
  bool Take(const std::string& message) {
    if (!last_.ParseFromString(message)) last_.Clear();
    if (last_.has_progress()) {
      const std::scoped_lock lock(mutex_);
      progress_ = last_.progress();
    }
    // One past the limit counts the rest.
    if (last_.has_diagnostic() && std::ssize(diagnostics_) <= max_diagnostics_) {
      diagnostics_.push_back(last_.diagnostic());
    }
    return !last_.has_progress() && !last_.has_diagnostic();
  }

  std::optional<v1::Progress> TakeProgress() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(progress_, std::nullopt);
  }

  void Forget() { diagnostics_.clear(); }
  const std::vector<v1::Diagnostic>& diagnostics() const { return diagnostics_; }
  Event& last() { return last_; }

 private:
  const int64_t max_diagnostics_;
  std::vector<v1::Diagnostic> diagnostics_;
  Event last_;
  std::mutex mutex_;
  std::optional<v1::Progress> progress_;
};

class Call {
 public:
  Call(const Backend& backend, Caller& caller) : backend_(backend), caller_(caller) {}

  absl::Status Serve(Job job) {
    const Files& files = FilesOf(job);
    const absl::StatusOr<int64_t> bytes =
        CheckedSize(files, backend_.config.limits.max_files, backend_.config.max_upload_bytes);
    THAW_RETURN_IF_ERROR(bytes.status());
    const absl::StatusOr<Admission::Ticket> ticket = backend_.admission.Enter(*bytes);
    THAW_RETURN_IF_ERROR(ticket.status());

    std::array<File, kFilesOfJob> spools;
    for (File& spool : spools) {
      absl::StatusOr<File> file = File::CreateUnnamed(backend_.config.scratch_folder);
      if (!file.ok()) return OutOfScratch(file.status());
      spool = *std::move(file);
    }
    const std::array descriptors = {spools[0].descriptor(), spools[1].descriptor(),
                                    spools[2].descriptor(), spools[3].descriptor()};
    Spool model(std::move(spools[0]));
    Spool result(std::move(spools[1]));

    const absl::Status uploaded = Upload(files, model);
    THAW_RETURN_IF_ERROR(absl::IsUnavailable(uploaded) ? OutOfScratch(uploaded) : uploaded);
    const absl::StatusOr<Outcome> outcome =
        Work(std::move(job), descriptors, backend_.admission.IsSmall(*bytes));
    THAW_RETURN_IF_ERROR(outcome.status());
    THAW_RETURN_IF_ERROR(Download(outcome->files(), result));
    return Delivered(caller_.Send(*outcome));
  }

 private:
  absl::Status Upload(const Files& files, Spool& spool) {
    ChunkAssembler model(spool);
    for (const v1::FileInfo& file : files) {
      THAW_RETURN_IF_ERROR(model.Declare(file.name(), file.size()));
    }
    THAW_RETURN_IF_ERROR(Delivered(caller_.Send(v1::Accepted())));
    while (true) {
      const absl::StatusOr<const v1::Chunk*> next = caller_.ReadChunk();
      THAW_RETURN_IF_ERROR(next.status());
      if (*next == nullptr) break;
      const v1::Chunk& chunk = **next;
      backend_.metrics.CountReceived(std::ssize(chunk.data()));
      THAW_RETURN_IF_ERROR(Append(chunk, model));
    }
    THAW_RETURN_IF_ERROR(Delivered(!caller_.IsCancelled()));
    THAW_RETURN_IF_ERROR(model.CheckWhole());
    EndStage("upload");
    return absl::OkStatus();
  }

  absl::StatusOr<Outcome> Work(Job job, std::span<const int> descriptors, bool is_small) {
    const Config& config = backend_.config;
    // A job on an idle server has all the CPUs.
    job.set_threads(std::max(1, config.cpus / (backend_.pool.load().busy + 1)));
    *job.mutable_limits() = LimitsOfJob(config.limits, config.max_output_bytes);
    const std::string request = job.SerializeAsString();
    Events events(config.limits.max_diagnostics);
    const auto start_afresh = [&] {
      events.Forget();
      return Empty(descriptors.subspan(1));
    };
    // This thread can be held up by a caller that does not read, so another attends to the worker.
    caller_.KeepWaiting();
    std::future<absl::Status> ran = std::async(std::launch::async, [&] {
      return backend_.pool.Run(
          {.request = request,
           .descriptors = descriptors,
           .is_small = is_small,
           .time_limit = std::chrono::seconds(config.job_seconds),
           .on_message = [&](const std::string& message) { return events.Take(message); },
           .is_cancelled = [&] { return caller_.IsCancelled(); },
           .on_start = [&] { EndStage("queue"); },
           .on_retry = start_afresh,
           .on_loss = [&](const char* how) { backend_.metrics.CountWorkerRestart(how); }});
    });
    for (bool is_done = false; !is_done;) {
      is_done = ran.wait_for(kProgressInterval) == std::future_status::ready;
      if (const std::optional<v1::Progress> progress = events.TakeProgress())
        caller_.Send(*progress);
      caller_.KeepWaiting();
    }
    for (const v1::Diagnostic& diagnostic : events.diagnostics()) caller_.Send(diagnostic);
    THAW_RETURN_IF_ERROR(ran.get());
    if (!events.last().has_outcome()) return absl::InternalError("the worker's answer is broken");
    EndStage("work");

    Outcome& outcome = *events.last().mutable_outcome();
    if (outcome.code() != 0) {
      if (outcome.has_report()) caller_.Send(outcome);
      return Refused(outcome, events.diagnostics());
    }
    for (const v1::StageTime& stage : outcome.report().stages()) {
      backend_.metrics.TimeStage(stage.stage(), stage.seconds());
    }
    return std::move(outcome);
  }

  absl::Status Refused(const Outcome& outcome, const std::vector<v1::Diagnostic>& diagnostics) {
    const absl::Status status(static_cast<absl::StatusCode>(outcome.code()), outcome.message());
    if (absl::IsUnavailable(status)) return OutOfScratch(status);
    std::string reason;
    std::set<std::string> ops;
    for (const v1::Diagnostic& diagnostic : diagnostics) {
      if (diagnostic.severity() != v1::SEVERITY_ERROR) continue;
      if (reason.empty()) reason = diagnostic.code();
      if (diagnostic.code() == ToString(Code::kUnsupportedOp)) ops.insert(diagnostic.op());
    }
    for (const std::string& op : ops) backend_.metrics.CountUnsupportedOp(op);
    return Because(reason.c_str(), status);
  }

  absl::Status Download(const Files& files, Spool& spool) {
    v1::ResultHeader header;
    *header.mutable_files() = files;
    THAW_RETURN_IF_ERROR(Delivered(caller_.Send(header)));
    v1::Chunk chunk;
    for (int file = 0; file < files.size(); ++file) {
      const int64_t size = files[file].size();
      THAW_RETURN_IF_ERROR(spool.Declare(files[file].name(), size));
      chunk.set_file(file);
      chunk.set_crc32(0);
      for (int64_t offset = 0; offset < size; offset += kChunkBytes) {
        chunk.mutable_data()->resize(std::min(kChunkBytes, size - offset));
        THAW_RETURN_IF_ERROR(spool.Read(file, offset, *chunk.mutable_data()));
        chunk.set_crc32(ExtendCrc32(chunk.crc32(), chunk.data()));
        THAW_RETURN_IF_ERROR(Delivered(caller_.Send(chunk)));
        backend_.metrics.CountSent(std::ssize(chunk.data()));
      }
    }
    EndStage("download");
    return absl::OkStatus();
  }

  void EndStage(const std::string& stage) {
    const Clock::time_point start = std::exchange(stage_start_, Clock::now());
    backend_.metrics.TimeStage(stage, std::chrono::duration<double>(stage_start_ - start).count());
  }

  const Backend& backend_;
  Caller& caller_;
  Clock::time_point stage_start_ = Clock::now();
};

}  // namespace

absl::Status ServeCall(const Backend& backend, Job job, Caller& caller) {
  return Call(backend, caller).Serve(std::move(job));
}

}  // namespace thaw::server
