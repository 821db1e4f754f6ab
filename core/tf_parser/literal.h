// Values as people type them on a command line.
#pragma once

#include <string_view>

#include "core/ir/tensor.h"
#include "core/ir/type.h"

namespace thaw::tf {

// "false", "0.5", "1,2,3" or "[[1, 2], [3, 4]]" as a tensor of `type`. One value fills a static
// shape. Refuses text that does not fit.
Tensor ParseLiteral(std::string_view text, const Type& type);

}  // namespace thaw::tf
