// Loops that make a set number of trips.
#pragma once

#include "absl/functional/function_ref.h"
#include "core/ir/graph.h"

namespace thaw {

// `state` after step(0, state), step(1, state), ... for an int64 scalar `count` of steps. A few
// steps are written out, so that constants fold through them; more are a While.
Values Repeat(Value count, Values state,
              absl::FunctionRef<Values(Value index, const Values& state)> step);

}  // namespace thaw
