// Rules that turn loops into Lstm, Gru and Rnn nodes.
#pragma once

#include "core/passes/rules.h"

namespace thaw {

// For counted loops whose activations are fused. LoopRules must run beside them, to drop what is
// left of a loop.
Rules RecurrentRules();

// Those of RecurrentRules that make reverse and bidirectional layers out of forward ones.
Rules RecurrentDirectionRules();

}  // namespace thaw
