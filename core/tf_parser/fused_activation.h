// The activations that Grappler's remapper fuses into convolutions and matrix products.
#pragma once

#include <string_view>

#include "core/tf_parser/translator.h"

namespace thaw::tf {

// `step` is an item of attribute "fused_ops". Refuses one that is no activation.
Value FusedActivation(const OpContext& op, std::string_view step, Value x);

}  // namespace thaw::tf
