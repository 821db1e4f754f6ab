// Laying out a lowered model as files.
#pragma once

#include <vector>

#include "core/targets/file_image.h"
#include "core/targets/onnx/lowered_model.h"

namespace thaw::onnx {

// The model, and then its external data if it has any. `model` must be complete.
std::vector<NamedFile> LayOut(Module& module, const LoweredModel& model,
                              const TargetOptions& options);

}  // namespace thaw::onnx
