// A folder that is made for a result.
#pragma once

#include <forward_list>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/interruption.h"

namespace thaw::cli {

// Makes the folders above it too. Tells whether it is new.
absl::StatusOr<bool> MakeFolder(const std::string& path);

// What it makes is removed again if it is still empty in the end.
class NewFolder {
 public:
  // Does nothing if it is there, or `path` is empty.
  absl::Status Make(const std::string& path);

 private:
  // Innermost first.
  std::forward_list<TransientPath> made_;
};

}  // namespace thaw::cli
