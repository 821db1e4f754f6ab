#include "core/ir/ops/random.h"

#include "core/ir/infer.h"
#include "core/ir/ops/elementwise.h"

namespace thaw {
namespace {

// A node may have an attribute "seed", from 0 to 2^24 - 1, for the target's generator.
Types InferRandom(const Node& node) {
  const DType dtype = node.attrs().ElementType("dtype");
  Expect(node, dtype == DType::kFloat32 || dtype == DType::kFloat64, "needs float32 or float64");
  ExpectRank(node, node.input(0), 1);
  return OneResult(dtype, ShapeFrom(node.input(0)));
}

}  // namespace

namespace op {

const OpDef kRandomUniform = {.name = "RandomUniform", .infer = InferRandom, .has_effects = true};
const OpDef kRandomNormal = {.name = "RandomNormal", .infer = InferRandom, .has_effects = true};

}  // namespace op

OpTable RandomOps() {
  static constexpr const OpDef* kOps[] = {&op::kRandomUniform, &op::kRandomNormal};
  return kOps;
}

Value RandomUniform(Value shape, DType dtype) {
  return Make(op::kRandomUniform, {Cast(shape, DType::kInt64)}, {{"dtype", dtype}});
}

Value RandomNormal(Value shape, DType dtype) {
  return Make(op::kRandomNormal, {Cast(shape, DType::kInt64)}, {{"dtype", dtype}});
}

}  // namespace thaw
