// Random numbers. RandomNormal is the one kernel that gives new ones at each run: it seeds itself
// from the clock.
#include "core/ir/ops/random.h"

#include <cmath>
#include <numbers>

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/mslite/compose.h"

namespace thaw::mslite {
namespace {

Values LowerRandom(const Node& node, Emitter& ms) {
  // Close seeds start alike, and two nodes may read the same time. So each skips its own count.
  const int64_t skipped = 16 + node.id() % 251;
  const Value shape = node.input(0);
  const Value like = Expand(ScalarLike(node.output(), 0), {ReduceProd(shape, {0}) + skipped});
  const Value drawn = Unary(ms, "RandomNormal", like, {{"mean", 0.0}, {"scale", 1.0}});
  const Value normal = Reshape(SliceAxis(drawn, 0, skipped, kToEnd), shape);
  if (node.Is(op::kRandomNormal)) return {normal};
  const Value uniform = Make(op::kErf, {normal / std::numbers::sqrt2}) * 0.5 + 0.5;
  return {Arithmetic(ms, "Minimum", uniform, ScalarLike(uniform, std::nextafter(1.0F, 0.0F)))};
}

constexpr Lowering kTable[] = {{.op = &op::kRandomUniform, .lower = LowerRandom},
                               {.op = &op::kRandomNormal, .lower = LowerRandom}};

}  // namespace

Lowerings RandomLowerings() { return kTable; }

}  // namespace thaw::mslite
