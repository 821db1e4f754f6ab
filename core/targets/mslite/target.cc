#include "core/targets/mslite/target.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/targets/mslite/assemble.h"
#include "core/targets/mslite/channels_last.h"
#include "core/targets/mslite/compact_weights.h"
#include "core/targets/mslite/fusion.h"
#include "core/targets/mslite/lower_module.h"
#include "core/targets/mslite/model_file.h"
#include "core/targets/mslite/narrowing.h"

namespace thaw::mslite {
namespace {

void CheckInputs(Module& module) {
  if (module.main().parameters().empty()) {
    module.diagnostics.push_back({.code = Code::kUnsupportedByTarget,
                                  .message = "MindSpore Lite loads no model without an input",
                                  .remedy = "name a tensor in --inputs"});
  }
  for (const auto& [name, value] : module.input_defaults) {
    module.diagnostics.push_back(
        {.severity = Severity::kWarning,
         .code = Code::kUnsupportedByTarget,
         .message = Cat("a .ms file holds no default for the input '", name, "'"),
         .remedy = "feed it at each run, or pass --use-default"});
  }
}

}  // namespace

Plan Lower(Module& module, const TargetOptions& options, RuleCounts& rules_fired) {
  Plan plan;
  try {
    CheckInputs(module);
    NarrowFloats(module, options.allow_float32);
    NarrowIntegers(module);
    MakeChannelsLast(module, rules_fired);
    const auto is_error = [](const Diagnostic& found) {
      return found.severity == Severity::kError;
    };
    if (!LowerModule(module) || std::ranges::any_of(module.diagnostics, is_error)) return plan;
    FusePrimitives(module, rules_fired);
    Program program = Assemble(module);
    for (const Step& step : program.steps) ++plan.op_counts[step.attributes.String("_op")];
    for (const Slot& slot : program.slots) plan.parameters += slot.data ? slot.data->size() : 0;
    StoreCompactWeights(program);
    plan.files.push_back({options.file_name, LayOut(program)});
  } catch (const Refusal& refusal) {
    module.diagnostics.push_back(refusal.diagnostic());
  }
  return plan;
}

}  // namespace thaw::mslite
