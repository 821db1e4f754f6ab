// The sets of rules. Each file of rules defines one or two.
#pragma once

#include <vector>

#include "core/ir/rewriter.h"

namespace thaw {

using Rules = std::vector<Rule>;

Rules AlgebraRules();
Rules ReshapeRules();
Rules TransposeRules();
// For the transposes that are left once layouts are chosen.
Rules LastTransposeRules();
Rules WeightRules();
Rules SliceRules();
Rules NormRules();
// For norms, once they are recognised.
Rules NormWeightRules();
Rules ChannelAffineRules();
Rules ActivationRules();
Rules DropoutRules();
Rules AttentionRules();
Rules DilationRules();
Rules UpsamplingRules();
Rules LoopRules();
Rules ListRules();

}  // namespace thaw
