// A TensorList that is stored in a Const node.
#pragma once

#include "core/ir/module.h"
#include "core/tf_parser/graph_def.h"

namespace thaw::tf {

Value ConstantList(Module& module, const AttrValue::TensorList& stored);

}  // namespace thaw::tf
