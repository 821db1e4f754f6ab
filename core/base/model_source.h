// The files of one model. The core reads nothing else, so no path in a model can reach the disk.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/buffer.h"

namespace thaw {

struct ModelFile {
  // Relative to the model's folder, with '/' between parts: "variables/variables.index".
  std::string name;
  Buffer content;
};

struct ModelSource {
  // In order of name. A GraphDef or an archive is the only file.
  std::vector<ModelFile> files;
};

}  // namespace thaw
