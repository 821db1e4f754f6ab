// The file that an archive is unpacked into.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/buffer.h"
#include "core/base/file.h"
#include "core/tf_parser/model.h"

namespace thaw::tf {

class Scratch {
 public:
  explicit Scratch(const OpenOptions& options);

  int64_t size() const { return size_; }
  // Refuses if `more` bytes would take the file past the limit.
  void CheckRoom(int64_t more) const;
  void Append(std::string_view bytes);
  // All that was appended. The buffer may outlive this.
  Buffer Map() const;

 private:
  File file_;
  int64_t size_ = 0;
  int64_t max_size_;
};

}  // namespace thaw::tf
