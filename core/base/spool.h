// Several files in one, so that a single descriptor carries a model between processes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/file.h"
#include "core/base/model_sink.h"
#include "core/base/model_source.h"

namespace thaw {

// The files lie in order, each at the start of a page, so their sizes say where they are. Names are
// only labels: none is ever opened. A failure of the disk is UNAVAILABLE.
class Spool final : public ModelSink {
 public:
  struct Entry {
    std::string name;
    int64_t size = 0;
    int64_t offset = 0;
  };

  explicit Spool(File file) : file_(std::move(file)) {}

  const File& file() const { return file_; }
  const std::vector<Entry>& entries() const { return entries_; }

  // Notes the next file, whose bytes another process has written.
  absl::Status Declare(std::string_view name, int64_t size);

  absl::StatusOr<int> Create(std::string_view name, int64_t size) override;
  absl::Status Write(int file, int64_t offset, std::string_view bytes) override;
  absl::Status Read(int file, int64_t offset, std::span<char> bytes) const;
  absl::StatusOr<ModelSource> Map() const;

 private:
  // Where in the spool a range of a file starts.
  absl::StatusOr<int64_t> Locate(int file, int64_t offset, int64_t size) const;
  int64_t end() const {
    return entries_.empty() ? 0 : entries_.back().offset + entries_.back().size;
  }

  File file_;
  std::vector<Entry> entries_;
};

}  // namespace thaw
