// Casts. The runtime converts between few types, and all of them to or from float32.
//
// int8, int16, uint16 and the 16-bit floats have no kernels, so every op on them lies between
// casts. Such a value is held in int32 or float32: a cast to it wraps or rounds, and one from it is
// free.
#include <cmath>

#include "core/base/text.h"
#include "core/ir/formulas.h"
#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/mslite/compose.h"

namespace thaw::mslite {
namespace {

constexpr TypeSet kHeldWider = {DType::kInt8, DType::kInt16, DType::kUInt16, DType::kFloat16,
                                DType::kBFloat16};

Value Converted(Emitter& ms, Value x, DType to) {
  return ms.Emit("Cast", {x, ms.Vector({TypeNumber(Stored(to))})}, {}, {to, x.shape()});
}

// int32 x, wrapped into the range of a narrower type.
Value Wrapped(Emitter& ms, Value x, DType to) {
  const int span = 1 << (8 * SizeOf(to));
  if (!IsSigned(to)) return Arithmetic(ms, "FloorMod", x, ScalarLike(x, span));
  return Arithmetic(ms, "FloorMod", x + span / 2, ScalarLike(x, span)) - span / 2;
}

// float32 x, rounded to the nearest of a 16-bit type.
Value Rounded(Value x, DType to) {
  const FloatFormat format = FormatOf(to);
  const int dropped = FormatOf(DType::kFloat32).fraction_bits - format.fraction_bits;
  const Value size = Abs(x);
  // Veltkamp's splitting, on a large number scaled down so that it cannot overflow.
  const Value scale = Select(Less(size, 1), ScalarLike(x, 1), std::ldexp(1.0, dropped + 1));
  const Value scaled = x / scale;
  const Value spread = scaled * (std::ldexp(1.0, dropped) + 1);
  const Value normal = (spread - (spread - scaled)) * scale;
  const double smallest = std::ldexp(1.0, 1 - format.bias);
  const double shift = std::ldexp(1.5 * smallest, dropped);
  const double overflow = std::ldexp(2 - std::ldexp(0.5, -format.fraction_bits), format.bias);
  return Select(Less(size, smallest), x + shift - shift,
                Select(Less(size, overflow), normal, x * kInfinity));
}

// Whether x reaches the cast from another graph or a list, which hold it as its own type.
bool IsPassedIn(Value x) {
  const Node& node = x.node();
  return node.Is(op::kParameter) || !node.bodies().empty() ||
         (node.input_count() > 0 && node.input(0).type().list);
}

Values LowerCast(const Node& node, Emitter& ms) {
  const Value x = node.input(0);
  const DType from = Stored(x.dtype());
  const DType to = Stored(node.output().dtype());
  const auto by_way_of = [&](DType between) -> Values {
    return {Cast(Cast(x, between), node.output().dtype())};
  };
  const TypeSet known = kF32I32 | kBool | kHeldWider | TypeSet{DType::kUInt8};
  if (!known.Has(from) || !known.Has(to) || (kHeldWider.Has(from) && IsPassedIn(x))) {
    Refuse(Code::kUnsupportedByTarget,
           Cat("MindSpore Lite cannot compute with ", known.Has(to) ? from : to),
           "use int32 or float32 in the model");
  }
  if (from == to) return {x};
  if (kHeldWider.Has(from)) {
    const DType wide = IsFloat(from) ? DType::kFloat32 : DType::kInt32;
    return to == wide ? Values{x} : by_way_of(wide);
  }
  if (from == DType::kUInt8 && to != DType::kFloat32) return by_way_of(DType::kFloat32);
  if (to == DType::kBool) return {Comparison(ms, "NotEqual", x, ScalarLike(x, 0))};
  if (kF32I32.Has(to)) return {Converted(ms, x, node.output().dtype())};
  if (IsFloat(to)) return {Rounded(Cast(x, DType::kFloat32), to)};
  const Value wrapped = Wrapped(ms, Cast(x, DType::kInt32), to);
  return {to == DType::kUInt8 ? Converted(ms, Cast(wrapped, DType::kFloat32), to) : wrapped};
}

constexpr Lowering kTable[] = {{.op = &op::kCast, .lower = LowerCast}};

}  // namespace

Lowerings CastsLowerings() { return kTable; }

}  // namespace thaw::mslite
