#include "client/cli/result_sink.h"

#include <filesystem>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/ir_dump.h"

namespace thaw::cli {
namespace {

// A server chooses the name, so it must not be able to reach any other file: "02-fold.txt".
bool IsNameOfDump(std::string_view name) {
  return name.find_first_not_of("0123456789") == 2 && name[2] == '-' && name.ends_with(".txt") &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == name.size() - 4;
}

}  // namespace

absl::StatusOr<FileSink*> ResultSink::SinkFor(std::string_view name) {
  const std::string prefix = Cat(command_.options.output_name(), kIrDumpInfix);
  if (command_.dump_folder.empty() || !name.starts_with(prefix)) return &model_;
  name.remove_prefix(prefix.size());
  if (!IsNameOfDump(name)) return &model_;

  THAW_RETURN_IF_ERROR(dump_folder_.Make(command_.dump_folder));
  const std::filesystem::path folder = command_.dump_folder;
  return dumps_.emplace_back(std::make_unique<FileSink>(folder / name, inputs_)).get();
}

absl::StatusOr<int> ResultSink::Create(std::string_view name, int64_t size) {
  const absl::StatusOr<FileSink*> sink = SinkFor(name);
  THAW_RETURN_IF_ERROR(sink.status());
  const absl::StatusOr<int> file = (*sink)->Create(name, size);
  THAW_RETURN_IF_ERROR(file.status());
  files_.emplace_back(*sink, *file);
  return static_cast<int>(files_.size()) - 1;
}

absl::Status ResultSink::Write(int file, int64_t offset, std::string_view bytes) {
  const auto& [sink, number] = files_.at(file);
  return sink->Write(number, offset, bytes);
}

absl::Status ResultSink::Commit() {
  for (const auto& dump : dumps_) THAW_RETURN_IF_ERROR(dump->Commit());
  return model_.Commit();
}

}  // namespace thaw::cli
