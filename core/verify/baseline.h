// What the model gives as it was read.
#pragma once

#include <optional>
#include <vector>

#include "core/ir/module.h"

namespace thaw {

struct Baseline {
  Tensors inputs;
  // None for an output that random numbers went into.
  std::vector<std::optional<Tensor>> outputs;
};

// Runs `module` on the given inputs, and on seeded ones where none is given. Refuses a model that
// the evaluator cannot run, or that accepts none of the inputs tried.
Baseline RunBaseline(const Module& module, const std::vector<std::optional<Tensor>>& given);

}  // namespace thaw
