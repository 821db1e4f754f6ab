#include "core/targets/mslite/target.h"

#include "core/targets/mslite/assemble.h"
#include "core/targets/mslite/channels_last.h"
#include "core/targets/mslite/lower_module.h"
#include "core/targets/mslite/model_file.h"

namespace thaw::mslite {

Plan Lower(Module& module, const TargetOptions& options, RuleCounts& rules_fired) {
  Plan plan;
  try {
    MakeChannelsLast(module, rules_fired);
    if (!LowerModule(module)) return plan;
    const Program program = Assemble(module);
    for (const Step& step : program.steps) ++plan.op_counts[step.attributes.String("_op")];
    for (const Slot& slot : program.slots) plan.parameters += slot.data ? slot.data->size() : 0;
    plan.files.push_back({options.file_name, LayOut(program)});
  } catch (const Refusal& refusal) {
    module.diagnostics.push_back(refusal.diagnostic());
  }
  return plan;
}

}  // namespace thaw::mslite
