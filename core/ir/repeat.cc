#include "core/ir/repeat.h"

#include "core/ir/ops/control.h"

namespace thaw {

Values Repeat(Value count, Values state,
              absl::FunctionRef<Values(Value index, const Values& state)> step) {
  constexpr int kMostWrittenOut = 4;
  const std::optional<double> known = UniformValue(count);
  if (!known || *known > kMostWrittenOut) {
    return While(count, {}, state, [&](Value trip, const Values& carried) {
      return Trip{.carried = step(trip, carried)};
    });
  }
  for (int i = 0; i < *known; ++i) state = step(ScalarLike(count, i), state);
  return state;
}

}  // namespace thaw
