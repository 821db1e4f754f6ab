// XLA's replacement of a window, with which decoders fill their caches.
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// A start that would push the window over an edge is moved back.
Values XlaDynamicUpdateSlice(OpContext& op) {
  const Value starts = Int64(op.Input(2, 1));
  const Value x = InputWithAxesOf(op, 0, starts);
  const Value update = op.Input(1, x.rank());
  if (x.rank() == 0) return {update};
  const Ints axes = Iota(0, x.rank());
  const Value room = ShapeOf(x) - ShapeOf(update);
  const Value before = Max(Min(starts, room), 0);
  const Value after = room - before;
  const Value window = Expand(op.Scalar(DType::kBool, 1), ShapeOf(update));
  const Value result =
      Select(Pad(window, before, after, axes), Pad(update, before, after, axes), x);
  return {WithShape(result, x.shape())};
}

constexpr Translator kTable[] = {{"XlaDynamicUpdateSlice", XlaDynamicUpdateSlice}};

}  // namespace

Translators XlaUpdateTranslators() { return kTable; }

}  // namespace thaw::tf
