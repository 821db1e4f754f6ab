// Changes of element type, by value and by bits.
#include "core/base/text.h"
#include "core/ir/formulas.h"
#include "core/ir/ops/complex.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// TensorFlow rounds every other cast, whatever it is asked.
bool CanTruncate(DType from, DType to) {
  if (from == DType::kFloat64) return to == DType::kFloat32 || to == DType::kFloat16;
  return from == DType::kFloat32 && (to == DType::kFloat16 || to == DType::kBFloat16);
}

// Clears the bits of the fraction for which `to` has no room.
Value WithoutLowBits(Value x, DType to) {
  const Value wide = Cast(x, DType::kFloat64);
  const Value unit =
      Pow(2, ExponentOf(Abs(wide), FormatOf(x.dtype())) - FormatOf(to).fraction_bits);
  return Cast(Trunc(wide / unit) * unit, x.dtype());
}

Values CastValues(OpContext& op) {
  const Value x = op.Input(0);
  const DType to = op.ElementType("DstT");
  if (x.dtype() == to) return {x};
  const DType part = PartType(to);
  const auto cast = [&](Value real) {
    const bool truncates = op.Bool("Truncate", false) && CanTruncate(real.dtype(), part);
    return Cast(truncates ? WithoutLowBits(real, part) : real, part);
  };
  if (!IsComplex(to)) return {cast(Real(x))};
  return {Complex(cast(Real(x)), IsComplex(x.dtype()) ? cast(Imag(x)) : op.Scalar(part, 0))};
}

DType SignedOfSize(int bytes) {
  if (bytes <= 2) return bytes == 1 ? DType::kInt8 : DType::kInt16;
  return bytes == 4 ? DType::kInt32 : DType::kInt64;
}

// An int64 0, whose computation makes a run fail if x holds a NaN.
Value ZeroUnlessNan(Value x) {
  const Value count = Cast(ReduceAll(op::kReduceMax, IsNan(x)), DType::kInt64);
  return Gather(Constant(x.module(), Tensor::Vector({0, 0})), count * 2);
}

// The bits of each real element, as an int64. Those above the type's own are arbitrary.
Value BitsOf(Value x) {
  if (!IsFloat(x.dtype())) return Cast(x, DType::kInt64);
  const FloatFormat format = FormatOf(x.dtype());
  const int64_t one = int64_t{1} << format.fraction_bits;
  const int64_t infinity = (2 * format.bias + 1) * one;
  const Value wide = Cast(x, DType::kFloat64);
  const Value magnitude = Abs(wide);
  const Value exponent = ExponentOf(magnitude, format);
  // A normal number's leading 1 carries into the exponent.
  const Value finite = Cast(exponent + (format.bias - 1), DType::kInt64) * one +
                       Cast(magnitude / Pow(2, exponent) * one, DType::kInt64);
  // No ONNX op tells one NaN from another, so any bits for it might be wrong.
  const Value bits = Select(IsInf(wide), infinity + ZeroUnlessNan(wide), finite);
  const int64_t sign = INT64_MIN >> (64 - 8 * SizeOf(x.dtype()));
  return Select(SignBit(wide), bits + sign, bits);
}

// The elements of a real type that the low bits of the int64 `bits` spell.
Value FromBits(Value bits, DType to) {
  if (!IsFloat(to)) return Cast(bits, to);
  const FloatFormat format = FormatOf(to);
  const int64_t one = int64_t{1} << format.fraction_bits;
  const int64_t top = 2 * format.bias + 1;
  const Value fraction = Cast(Binary(op::kBitAnd, bits, one - 1), DType::kFloat64) / one;
  const Value exponent =
      Cast(Binary(op::kBitAnd, Binary(op::kShiftRight, bits, format.fraction_bits), top),
           DType::kFloat64);
  const Value finite = (fraction + Min(exponent, 1)) * Pow(2, Max(exponent, 1) - format.bias);
  const Value magnitude =
      Select(And(Equal(exponent, top), Greater(fraction, 0)), kNotANumber, finite);
  const Value negative = Less(Cast(bits, SignedOfSize(SizeOf(to))), 0);
  return Cast(magnitude * Select(negative, ScalarLike(magnitude, -1), 1), to);
}

// A narrower type gains a last axis, and a wider one loses it.
Value BitcastReal(OpContext& op, Value x, DType to) {
  if (x.dtype() == to) return x;
  const int from_bits = 8 * SizeOf(x.dtype());
  const int to_bits = 8 * SizeOf(to);
  Value bits = BitsOf(x);
  if (to_bits < from_bits) {
    bits = Binary(op::kShiftRight, Unsqueeze(bits, {-1}),
                  Range(op.Scalar(DType::kInt64, 0), from_bits, to_bits));
  } else if (to_bits > from_bits) {
    const Value pieces = Binary(op::kBitAnd, bits, (int64_t{1} << from_bits) - 1);
    bits = At(pieces, 0, -1);
    for (int i = 1; i < to_bits / from_bits; ++i) {
      bits = bits + At(pieces, i, -1) * (int64_t{1} << (i * from_bits));
    }
  }
  return FromBits(bits, to);
}

Values Bitcast(OpContext& op) {
  const Value x = op.Input(0);
  const DType to = op.ElementType("type");
  const int from_size = SizeOf(x.dtype());
  const int to_size = SizeOf(to);
  op.Require(from_size > 0 && to_size > 0,
             Cat("cannot read ", ToString(x.dtype()), " as ", ToString(to)));
  if (x.dtype() == to) return {x};
  if (to_size > from_size && x.has_rank()) Unify(x.dim(-1), Dim(to_size / from_size));
  if (const Tensor* constant = x.constant()) {
    Ints dims = constant->dims();
    if (to_size > from_size) dims.pop_back();
    if (to_size < from_size) dims.push_back(from_size / to_size);
    return {op.Constant(Tensor::View(to, dims, constant->Bytes()))};
  }
  if (IsComplex(x.dtype()) && to == PartType(x.dtype())) return {Stack({Real(x), Imag(x)}, -1)};
  if (IsComplex(to) && x.dtype() == PartType(to)) return {Complex(At(x, 0, -1), At(x, 1, -1))};
  op.Require(!IsComplex(x.dtype()) && !IsComplex(to),
             "reads complex numbers only as the type of their parts", "cast in two steps");
  return {BitcastReal(op, x, to)};
}

constexpr Translator kTranslators[] = {
    {"Cast", CastValues},
    {.ops = "Bitcast",
     .translate = Bitcast,
     .limits = "ONNX cannot read the bits of a NaN, so a run that has to fails. Complex numbers "
               "only to and from the type of their parts."},
};

}  // namespace

Translators CastsTranslators() { return kTranslators; }

}  // namespace thaw::tf
