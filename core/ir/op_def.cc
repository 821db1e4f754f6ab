#include "core/ir/op_def.h"

namespace thaw {

// Made by the build from the names of the files in core/ir/ops.
std::vector<OpTable> OpTables();

OpTable AllOps() {
  static const std::vector<const OpDef*> kAll = [] {
    std::vector<const OpDef*> all;
    for (const OpTable table : OpTables()) all.insert(all.end(), table.begin(), table.end());
    return all;
  }();
  return kAll;
}

const OpDef* FindOp(std::string_view name) {
  for (const OpDef* op : AllOps()) {
    if (op->name == name) return op;
  }
  return nullptr;
}

}  // namespace thaw
