// Passing a TensorFlow node through as it is, for a runtime that has its own kernel.
#pragma once

#include "core/tf_parser/import.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {

// Null unless the options ask for that op to be passed through.
const ImportOptions::CustomOp* FindCustomOp(const ImportOptions& options, std::string_view op);

// An op::kCustom node with the node's attributes, and at least one result. A result whose type the
// graph does not declare has that of the first input.
Values PassThrough(OpContext& op, const ImportOptions::CustomOp& custom, int output_count);

}  // namespace thaw::tf
