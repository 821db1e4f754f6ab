// ConvertOptions as Shrink takes them.
#pragma once

#include "core/passes/shrink.h"
#include "thaw/v1/options.pb.h"

namespace thaw {

// Refuses a precision or a quantisation that this version does not know.
ShrinkOptions ShrinkOptionsOf(const v1::ConvertOptions& options, int threads);

}  // namespace thaw
