#include "server/call.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/chunks.h"
#include "core/base/spool.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace thaw::server {
namespace {

using Clock = std::chrono::steady_clock;
using Files = google::protobuf::RepeatedPtrField<v1::FileInfo>;
using worker::v1::Event;
using worker::v1::Job;
using worker::v1::Outcome;

constexpr size_t kMaxNameBytes = 4096;

absl::Status Delivered(bool is_sent) {
  return is_sent ? absl::OkStatus() : absl::CancelledError("the caller is gone");
}

bool IsRelativePath(const std::string& name) {
  const std::string fenced = Cat("/", name, "/");
  return name.size() <= kMaxNameBytes && name.find('\0') == std::string::npos &&
         std::ranges::none_of(std::array{"//", "/./", "/../"}, [&](const char* part) {
           return fenced.find(part) != std::string::npos;
         });
}

absl::Status CheckFiles(const Files& files, const Config& config) {
  if (files.empty()) return absl::InvalidArgumentError("the header lists no files");
  if (files.size() > config.max_files) {
    return absl::ResourceExhaustedError(
        Cat("the model has ", files.size(), " files; the server's limit is ", config.max_files));
  }
  std::set<std::string_view> names;
  int64_t room = config.max_upload_bytes;
  for (const v1::FileInfo& file : files) {
    const auto refusal = [&](std::string_view why) {
      return absl::InvalidArgumentError(Cat("the file '", Escaped(file.name()), "' ", why));
    };
    if (!IsRelativePath(file.name())) return refusal("is not named by a path inside the model");
    if (!names.insert(file.name()).second) return refusal("is listed twice");
    if (file.size() < 0) return refusal("has a negative size");
    if (file.size() > room) {
      return absl::ResourceExhaustedError(Cat("the model is larger than the server's limit of ",
                                              config.max_upload_bytes, " bytes (--max-upload)"));
    }
    room -= file.size();
  }
  return absl::OkStatus();
}

class Call {
 public:
  Call(const Backend& backend, Caller& caller) : backend_(backend), caller_(caller) {}

  absl::Status Serve(Job job) {
    const Files& files = job.has_convert() ? job.convert().files() : job.inspect().files();
    THAW_RETURN_IF_ERROR(CheckFiles(files, backend_.config));
    const absl::StatusOr<Admission::Ticket> ticket = backend_.admission.Enter();
    THAW_RETURN_IF_ERROR(ticket.status());

    std::array<File, 3> spools;
    for (File& spool : spools) {
      absl::StatusOr<File> file = File::CreateUnnamed(backend_.config.scratch_folder);
      if (!file.ok()) return absl::UnavailableError(file.status().message());
      spool = *std::move(file);
    }
    const std::array descriptors = {spools[0].descriptor(), spools[1].descriptor(),
                                    spools[2].descriptor()};
    Spool model(std::move(spools[0]));
    Spool result(std::move(spools[1]));

    THAW_RETURN_IF_ERROR(Upload(files, model));
    const absl::StatusOr<Outcome> outcome = Work(std::move(job), descriptors);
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
      const absl::StatusOr<const v1::Chunk*> chunk = caller_.ReadChunk();
      THAW_RETURN_IF_ERROR(chunk.status());
      if (*chunk == nullptr) break;
      backend_.metrics.CountReceived(std::ssize((*chunk)->data()));
      THAW_RETURN_IF_ERROR(model.Append((*chunk)->file(), (*chunk)->data()));
    }
    THAW_RETURN_IF_ERROR(Delivered(!caller_.IsCancelled()));
    THAW_RETURN_IF_ERROR(model.CheckWhole());
    EndStage("upload");
    return absl::OkStatus();
  }

  absl::StatusOr<Outcome> Work(Job job, std::span<const int> descriptors) {
    // A job on an idle server has all the CPUs.
    job.set_threads(std::max(1, backend_.config.cpus / (backend_.pool.load().busy + 1)));
    const std::string request = job.SerializeAsString();
    // These can fill the stream's window, so they wait: a slow reader must not hold a worker.
    std::vector<v1::Diagnostic> diagnostics;
    Event event;
    const auto take_event = [&](const std::string& message) {
      if (!event.ParseFromString(message)) event.Clear();
      if (event.has_progress()) caller_.Send(event.progress());
      if (event.has_diagnostic()) diagnostics.push_back(event.diagnostic());
      return !event.has_progress() && !event.has_diagnostic();
    };
    const absl::Status ran =
        backend_.pool.Run({.request = request,
                           .descriptors = descriptors,
                           .on_message = take_event,
                           .is_cancelled = [&] { return caller_.IsCancelled(); },
                           .on_start = [&] { EndStage("queue"); }});
    for (const v1::Diagnostic& diagnostic : diagnostics) caller_.Send(diagnostic);
    THAW_RETURN_IF_ERROR(ran);
    if (!event.has_outcome()) return absl::InternalError("the worker's answer is broken");
    EndStage("work");

    Outcome& outcome = *event.mutable_outcome();
    THAW_RETURN_IF_ERROR(
        absl::Status(static_cast<absl::StatusCode>(outcome.code()), outcome.message()));
    for (const v1::StageTime& stage : outcome.report().stages()) {
      backend_.metrics.TimeStage(stage.stage(), stage.seconds());
    }
    return std::move(outcome);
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
      for (int64_t offset = 0; offset < size; offset += kChunkBytes) {
        chunk.mutable_data()->resize(std::min(kChunkBytes, size - offset));
        THAW_RETURN_IF_ERROR(spool.Read(file, offset, *chunk.mutable_data()));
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
