// What the readers of this folder need of attributes, beyond graph_def.h.
#pragma once

#include <string_view>

#include "core/tf_parser/graph_def.h"

namespace thaw::tf {

// The serialised TensorProto of an attribute of kind kTensor.
std::string_view TensorProtoOf(const AttrValue& value);

}  // namespace thaw::tf
