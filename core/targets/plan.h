// What every target makes of a module.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/targets/file_image.h"

namespace thaw {

// A model whose every size and refusal is known, and whose weights are still unread.
struct Plan {
  // The model itself comes first. Empty when it was refused.
  std::vector<NamedFile> files;
  // The target's ops, those in bodies included.
  std::map<std::string, int64_t> op_counts;
  // The elements of all weights.
  int64_t parameters = 0;
  // Of an ONNX model.
  int opset = 0;
};

}  // namespace thaw
