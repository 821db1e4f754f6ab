// Where the files of the command's result go.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/new_folder.h"
#include "core/base/file_sink.h"

namespace thaw::cli {

// The dumps of the IR go into the folder of --dump-ir, which is made if need be. The other files go
// to -o, as FileSink puts them.
class ResultSink final : public ModelSink {
 public:
  // Refuses to replace any of `inputs`.
  ResultSink(const Command& command, const std::vector<FileId>& inputs)
      : command_(command), inputs_(inputs), model_(command.output, inputs) {}

  absl::Status CheckDestination() const { return model_.CheckDestination(); }
  absl::StatusOr<int> Create(std::string_view name, int64_t size) override;
  absl::Status Write(int file, int64_t offset, std::string_view bytes) override;
  absl::Status Commit();

 private:
  absl::StatusOr<FileSink*> SinkFor(std::string_view name);

  const Command& command_;
  std::vector<FileId> inputs_;
  NewFolder dump_folder_;
  FileSink model_;
  std::vector<std::unique_ptr<FileSink>> dumps_;
  // Each file's sink, and its number there.
  std::vector<std::pair<FileSink*, int>> files_;
};

}  // namespace thaw::cli
