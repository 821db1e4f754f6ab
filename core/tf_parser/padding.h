// Padding by TensorFlow's table, which holds for each axis the sizes to add before and after it.
#pragma once

#include "core/tf_parser/translator.h"

namespace thaw::tf {

Value Padded(Value x, Value table, Value fill);
// With a mirror image, of the kind that the node's attribute "mode" names.
Value MirrorPadded(const OpContext& op, Value x, Value table);

// Puts `gap` copies of `fill` between neighbours along an axis.
Value Spread(Value x, int64_t axis, const Operand& gap, const Operand& fill);

}  // namespace thaw::tf
