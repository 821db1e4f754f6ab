#include "core/ir/ops/unique.h"

#include "core/ir/ops/movement.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

Values LowerUnique(const Node& node, Emitter& onnx) {
  Value items = node.input(0);
  Attributes attributes = {{"sorted", node.attrs().Bool("sorted")}};
  if (items.rank() > 1) {
    attributes = attributes.With({"axis", 0});
    // The runtime aborts on rows without elements.
    if (!items.dim(1).is_static() || items.dim(1) == 0) items = Pad(items, {0}, {1}, {1});
  }
  // ONNX gives the distinct items first.
  Types types = onnx.result_types();
  types.insert(types.begin(), {.dtype = items.dtype(), .shape = Shape::OfRank(items.rank())});
  const Values results = onnx.EmitAll("Unique", {items}, attributes, types);
  return {results.begin() + 1, results.end()};
}

constexpr Lowering kTable[] = {{.op = &op::kUnique, .lower = LowerUnique}};

}  // namespace

Lowerings UniqueLowerings() { return kTable; }

}  // namespace thaw::onnx
