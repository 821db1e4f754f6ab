// Rules that turn loops into Lstm, Gru and Rnn nodes.
#pragma once

#include "core/passes/rules.h"

namespace thaw {

// For counted loops whose activations are fused. LoopRules must run beside them, to drop what is
// left of a loop.
Rules RecurrentRules();

// Those of RecurrentRules that make reverse and bidirectional layers out of forward ones.
Rules RecurrentDirectionRules();

// The one of them that gives each of the states that a variable holds side by side its own.
bool SplitJoinedState(Node& node, Rewriter& rewriter);

}  // namespace thaw
