#include "client/cli/new_folder.h"

#include <filesystem>

#include "core/base/status.h"
#include "core/base/text.h"

namespace thaw::cli {

absl::StatusOr<bool> MakeFolder(const std::string& path) {
  std::error_code error;
  const bool is_new = std::filesystem::create_directories(path, error);
  if (!error) return is_new;
  return absl::FailedPreconditionError(
      Escaped(Cat("'", path, "': cannot make the folder: ", error.message())));
}

absl::Status NewFolder::Make(const std::string& path) {
  std::filesystem::path folder;
  for (const std::filesystem::path& part : std::filesystem::path(path)) {
    folder /= part;
    const Uninterrupted step;
    const absl::StatusOr<bool> is_new = MakeFolder(folder);
    THAW_RETURN_IF_ERROR(is_new.status());
    if (*is_new) made_.emplace_front(folder);
  }
  return absl::OkStatus();
}

}  // namespace thaw::cli
