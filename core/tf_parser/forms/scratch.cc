#include "core/tf_parser/forms/scratch.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/base/diagnostic.h"
#include "core/base/text.h"

namespace thaw::tf {
namespace {

[[noreturn]] void RefuseWithErrno() {
  Refuse(Code::kWriteFailed,
         Cat("the archive cannot be unpacked: ", std::generic_category().message(errno)),
         "make room in the temporary folder, or unpack the archive yourself");
}

}  // namespace

Scratch::Scratch(const OpenOptions& options) : max_size_(options.limits.max_unpacked_bytes) {
  if (!options.open_scratch_file) {
    Refuse(Code::kForeignFormat, "this program does not unpack archives",
           "unpack it, and give the model in it");
  }
  descriptor_ = options.open_scratch_file();
}

Scratch::~Scratch() { close(descriptor_); }

void Scratch::CheckRoom(int64_t more) const {
  if (more <= max_size_ - size_) return;
  Refuse(Code::kLimitExceeded, Cat("the archive unpacks to more than ", max_size_, " bytes"),
         "unpack it, and give the model in it");
}

void Scratch::Append(std::string_view bytes) {
  CheckRoom(std::ssize(bytes));
  size_ += std::ssize(bytes);
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) RefuseWithErrno();
    if (written > 0) bytes.remove_prefix(written);
  }
}

Buffer Scratch::Map() const {
  if (size_ == 0) return {};
  const size_t size = size_;
  void* address = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor_, 0);
  if (address == MAP_FAILED) RefuseWithErrno();
  return {{static_cast<const char*>(address), size},
          std::shared_ptr<void>(address, [size](void* mapped) { munmap(mapped, size); })};
}

}  // namespace thaw::tf
