// Evenly spaced numbers.
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// TensorFlow takes a vector of one element as well.
Value ScalarInput(OpContext& op, int index) {
  const Value x = op.Input(index);
  return x.has_rank() && x.rank() == 0 ? x : Reshape(x, Ints{});
}

Values Steps(OpContext& op) {
  return {Range(ScalarInput(op, 0), ScalarInput(op, 1), ScalarInput(op, 2))};
}

Values LinSpace(OpContext& op) {
  const Value start = op.Input(0, 0);
  const Value stop = op.Input(1, 0);
  const Value count = Cast(op.Input(2, 0), DType::kInt64);
  const Value index = Range(0, count);
  const Value last = Max(count - 1, 1);
  const Value step = (stop - start) / Cast(last, start.dtype());
  return {Select(Equal(index, last), stop, start + step * Cast(index, start.dtype()))};
}

constexpr Translator kTranslators[] = {
    {"Range", Steps},
    {"LinSpace", LinSpace},
};

}  // namespace

Translators SequencesTranslators() { return kTranslators; }

}  // namespace thaw::tf
