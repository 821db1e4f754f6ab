// The bytes of strings, in standard ONNX.
#pragma once

#include <string>
#include <vector>

#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {

// The marks of op::kStringSplit for a vector `x`, where `delimiters` are all 256 bytes. Needs the
// opset of StringSplit.
Value MarksOfEveryByte(Emitter& onnx, Value x, const std::vector<std::string>& delimiters);

}  // namespace thaw::onnx
