#include "core/tf_parser/forms/scratch.h"

#include <string>
#include <utility>

#include "core/base/diagnostic.h"
#include "core/base/text.h"

namespace thaw::tf {
namespace {

void Check(const absl::Status& status) {
  if (status.ok()) return;
  Refuse(Code::kWriteFailed, Cat("the archive cannot be unpacked: ", std::string(status.message())),
         "make room in the temporary folder, or unpack the archive yourself");
}

}  // namespace

Scratch::Scratch(const OpenOptions& options) : max_size_(options.limits.max_unpacked_bytes) {
  if (!options.open_scratch_file) {
    Refuse(Code::kForeignFormat, "this program does not unpack archives",
           "unpack it, and give the model in it");
  }
  file_ = File(options.open_scratch_file());
}

void Scratch::CheckRoom(int64_t more) const {
  if (more <= max_size_ - size_) return;
  Refuse(Code::kLimitExceeded, Cat("the archive unpacks to more than ", max_size_, " bytes"),
         "unpack it, and give the model in it");
}

void Scratch::Append(std::string_view bytes) {
  CheckRoom(std::ssize(bytes));
  size_ += std::ssize(bytes);
  Check(file_.Append(bytes));
}

Buffer Scratch::Map() const {
  absl::StatusOr<Buffer> bytes = file_.Map();
  Check(bytes.status());
  return *std::move(bytes);
}

}  // namespace thaw::tf
