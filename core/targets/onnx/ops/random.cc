// Random numbers.
#include "core/ir/ops/random.h"

#include "core/ir/ops.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

Values LowerRandom(const Node& node, Emitter& onnx) {
  const std::string_view name = node.Is(op::kRandomUniform) ? "RandomUniform" : "RandomNormal";
  const Attributes attributes = {{"dtype", node.output().dtype()}};
  const std::optional<Ints> shape = ConstantInts(node.input(0));
  // An empty list of sizes would be no attribute.
  if (shape && !shape->empty()) return onnx.As(name, {}, attributes.With({"shape", *shape}));
  const Value like = Expand(ScalarLike(node.output(), 0), node.input(0));
  return onnx.As(std::string(name) + "Like", {like}, attributes);
}

constexpr Lowering kTable[] = {{.op = &op::kRandomUniform, .lower = LowerRandom},
                               {.op = &op::kRandomNormal, .lower = LowerRandom}};

}  // namespace

Lowerings RandomLowerings() { return kTable; }

}  // namespace thaw::onnx
