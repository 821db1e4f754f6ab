#include "client/cli/new_folder.h"

#include <filesystem>

#include "core/base/text.h"

namespace thaw::cli {

absl::Status NewFolder::Make(const std::string& path) {
  std::filesystem::path folder;
  for (const std::filesystem::path& part : std::filesystem::path(path)) {
    folder /= part;
    const Uninterrupted step;
    std::error_code error;
    if (std::filesystem::create_directory(folder, error)) made_.emplace_front(folder);
    if (error) {
      return absl::FailedPreconditionError(
          Escaped(Cat("'", path, "': cannot make the folder: ", error.message())));
    }
  }
  return absl::OkStatus();
}

}  // namespace thaw::cli
