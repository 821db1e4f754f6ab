// Translators for the ops that are one core op, or none.
#pragma once

#include "core/tf_parser/translator.h"

namespace thaw::tf {

template <const OpDef& Op>
Values Unary(OpContext& op) {
  return {Make(Op, {op.Input(0)})};
}

template <const OpDef& Op>
Values Pairwise(OpContext& op) {
  return {Binary(Op, op.Input(0), op.Input(1))};
}

inline Values Nothing(OpContext& /*op*/) { return {}; }

}  // namespace thaw::tf
