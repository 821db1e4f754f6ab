#include "core/targets/loop_sizes.h"

#include "core/ir/module.h"
#include "core/ir/ops/shaping.h"

namespace thaw {

Value FindSize(const Node& loop, const Dim& dim) {
  for (const Values& values : {loop.inputs(), loop.module().main().parameters(), loop.Captures()}) {
    for (Value value : values) {
      if (!value.has_rank() || value.type().list) continue;
      for (int axis = 0; axis < value.rank(); ++axis) {
        if (value.dim(axis) == dim) return DimOf(value, axis);
      }
    }
  }
  return {};
}

}  // namespace thaw
