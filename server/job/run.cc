#include "server/job/run.h"

#include <string>
#include <string_view>
#include <utility>

#include "core/base/spool.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "server/job/request.h"

namespace thaw::server {
namespace {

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

}  // namespace

worker::v1::Limits LimitsOfJob(const Limits& core, int64_t max_output_bytes) {
  worker::v1::Limits limits;
  limits.set_max_files(core.max_files);
  limits.set_max_unpacked_bytes(core.max_unpacked_bytes);
  limits.set_max_nodes(core.max_nodes);
  limits.set_max_nesting(core.max_nesting);
  limits.set_max_folded_bytes(core.max_folded_bytes);
  limits.set_max_diagnostics(core.max_diagnostics);
  limits.set_max_output_bytes(max_output_bytes);
  return limits;
}

absl::Status RunJob(const worker::v1::Job& job, std::vector<File> files, Listener& listener,
                    worker::v1::Outcome& outcome) {
  Spool model(std::move(files[0]));
  Spool spool(std::move(files[1]));
  BoundedSink result(spool, job.limits().max_output_bytes());
  auto next_scratch = files.begin() + 2;
  const auto open_scratch_file = [&]() -> absl::StatusOr<int> {
    if (next_scratch == files.end()) return absl::InternalError("no scratch file is left");
    return next_scratch++->Release();
  };
  const Environment environment{.limits = LimitsOf(job.limits()),
                                .threads = job.threads(),
                                .open_scratch_file = open_scratch_file};

  for (const v1::FileInfo& file : FilesOf(job)) {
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

}  // namespace thaw::server
