// A module as several that run one after another, and pass tensors on by name.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/ir/module.h"
#include "core/passes/regions.h"

namespace thaw {

struct PartOptions {
  // Values that their part gives under these names, whether or not another needs them.
  std::vector<std::pair<std::string, Value>> named;
  // Sees each part as soon as it is made, the last one first, and may rewrite it. An input that it
  // leaves unused is not passed.
  std::function<void(Module& part)> finish;
};

// A module for each of `regions`, which hold all nodes of the main graph in an order that can run.
// The inputs and outputs of `whole` keep their names, and other tensors that pass between parts are
// named after their origin. A part that gives nothing is left out. Refuses to pass a list.
std::vector<std::unique_ptr<Module>> MakeParts(const Module& whole,
                                               const std::vector<Region>& regions,
                                               const PartOptions& options = {});

// The parts as one module again, with the inputs and outputs of `whole`.
std::unique_ptr<Module> JoinParts(const std::vector<std::unique_ptr<Module>>& parts,
                                  const Module& whole);

// Makes one part of each row of parts that belong together.
void JoinNeighbours(std::vector<std::unique_ptr<Module>>& parts, const Module& whole,
                    absl::FunctionRef<bool(const Module&, const Module&)> belong_together);

}  // namespace thaw
