// NumPy's file format for one array.
#pragma once

#include <string_view>

#include "core/ir/tensor.h"

namespace thaw {

// A complex array becomes real with a last axis of 2, and text becomes UTF-8. Refuses a damaged
// file, and a type that no tensor has, calling the array `name`.
Tensor ParseNpy(std::string_view name, const Buffer& file);

}  // namespace thaw
