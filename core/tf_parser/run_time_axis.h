// Axes that a graph computes as it runs. The IR's ops take theirs as attributes.
#pragma once

#include "absl/functional/function_ref.h"
#include "core/ir/graph.h"

namespace thaw::tf {

// build(a) for the axis `a`, counted from 0, that the one-element integer `axis` names among `rank`
// axes. When `axis` is not constant, this builds a branch for each axis; one that `build` refuses
// as a shape mismatch cannot be taken, and is left out.
Values OnAxis(Value axis, int rank, absl::FunctionRef<Values(int axis)> build);

}  // namespace thaw::tf
