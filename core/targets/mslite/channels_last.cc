#include "core/targets/mslite/channels_last.h"

#include <algorithm>

#include "core/passes/layout.h"
#include "core/passes/rules.h"
#include "core/targets/mslite/lower_node.h"

namespace thaw::mslite {
namespace {

bool LowerEarly(Node& node, Rewriter& rewriter) {
  const Lowering* lowering = FindLowering(node.op());
  if (lowering != nullptr ? !lowering->before_layout : node.op().decompose == nullptr) return false;
  if (std::ranges::any_of(node.inputs(), [](Value x) { return x.dtype() == DType::kUnknown; })) {
    return false;
  }
  Values results;
  try {
    results = LowerNode(node);
  } catch (const Refusal&) {
    return Rewriter::Decline("it is refused later, together with all others");
  }
  for (int i = 0; i < node.output_count(); ++i) results[i].Refine(node.output(i).type());
  return rewriter.Replace(node, results);
}

Rules Joined(Rules first, const Rules& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

void MakeChannelsLast(Module& module, RuleCounts& rules_fired) {
  RuleCounts lowered;
  Rewriter::Run(module, Rules{{"channels-last", {}, LowerEarly}}, lowered);
  if (lowered.empty()) return;
  const Rules merging = Joined(TransposeRules(), ReshapeRules());
  // Moving one group may make moving its neighbour pay.
  constexpr int kMostRounds = 4;
  for (int round = 0; round < kMostRounds; ++round) {
    Rewriter::Run(module, merging, rules_fired);
    module.main().Sweep();
    if (PropagateLayouts(module) == 0) break;
  }
  Rewriter::Run(module, Joined(merging, LastTransposeRules()), rules_fired);
}

}  // namespace thaw::mslite
