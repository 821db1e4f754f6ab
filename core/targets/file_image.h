// A file whose layout is known before its tensors are read, and how it is streamed.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/model_sink.h"
#include "core/ir/tensor.h"

namespace thaw {

class FileImage {
 public:
  // Some bytes, and then perhaps the elements of a tensor.
  struct Piece {
    std::string bytes;
    std::optional<Tensor> tensor;
  };

  void Append(std::string bytes, std::optional<Tensor> tensor = std::nullopt);
  void Append(FileImage other);

  int64_t size() const { return size_; }
  const std::vector<Piece>& pieces() const { return pieces_; }

 private:
  std::vector<Piece> pieces_;
  int64_t size_ = 0;
};

struct NamedFile {
  std::string name;
  FileImage image;
};

// Creates and fills the files, on at most `threads` threads. The calls of `progress`, if it is set,
// never overlap.
absl::Status WriteFiles(std::span<const NamedFile> files, ModelSink& sink, int threads,
                        const std::function<void(double)>& progress);

}  // namespace thaw
