// The passes of a conversion, in their order.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/passes/rules.h"

namespace thaw {

// What the user can list and turn off: a set of rules, or a walk over the whole module.
struct Pass {
  std::string_view name;
  std::string_view summary;
  Rules (*rules)() = nullptr;
  // Returns the number of its edits.
  int64_t (*walk)(Module& module) = nullptr;
  // No target can do without it.
  bool is_required = false;
};

std::span<const Pass> AllPasses();

struct PipelineOptions {
  bool only_required = false;
  // Names of passes, or of single rules.
  std::vector<std::string> disabled;
  // Hears the name of each step after it has run. Several sets of rules may share a step.
  std::function<void(std::string_view step)> after_step;
};

// Adds to `counts` how often each rule fired. Refuses to disable what is unknown or required.
void Optimize(Module& module, const PipelineOptions& options, RuleCounts& counts);

}  // namespace thaw
