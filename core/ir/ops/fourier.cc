#include "core/ir/ops/fourier.h"

#include <cmath>
#include <numbers>

#include "core/ir/infer.h"
#include "core/ir/ops.h"

namespace thaw {
namespace {

// Up to this length, one product with the transform's matrix beats two with smaller ones.
constexpr int64_t kLongestDirect = 128;
// A longer transform with no factors is not done directly, since its matrix grows as the square.
constexpr int64_t kLongestMatrix = 1024;

Types InferDft(const Node& node) {
  const Value x = node.input(0);
  Expect(node, x.dtype() == DType::kFloat32 || x.dtype() == DType::kFloat64,
         "needs float32 or float64");
  const int64_t axis = node.attrs().Int("axis");
  const bool one_sided = node.attrs().Bool("one_sided");
  Expect(node, axis >= 0 && axis < x.rank() - 1, "the axis is out of range");
  Expect(node, x.dim(-1) == 1 || (x.dim(-1) == 2 && !one_sided), "the last axis has a wrong size");
  Shape shape = x.shape();
  shape[-1] = 2;
  if (one_sided && shape[axis] != 0) {
    shape[axis] = shape[axis].is_static() ? Dim(shape[axis].size() / 2 + 1) : Dim();
  }
  return OneResult(x.dtype(), shape);
}

struct Parts {
  Value real;
  Value imag;  // Null for zero.

  Parts Map(absl::FunctionRef<Value(Value)> change) const {
    return {change(real), imag ? change(imag) : Value()};
  }
  Parts Conjugate() const { return {real, -imag}; }
};

// `b` has both parts.
Parts ProductOf(const Parts& a, const Parts& b, absl::FunctionRef<Value(Value, Value)> multiply) {
  Parts product = {multiply(a.real, b.real), multiply(a.real, b.imag)};
  if (a.imag) {
    product.real = product.real - multiply(a.imag, b.imag);
    product.imag = product.imag + multiply(a.imag, b.real);
  }
  return product;
}

Parts Times(const Parts& a, const Parts& b) {
  return ProductOf(a, b, [](Value x, Value y) { return x * y; });
}

// exp(-2 pi i powers / n). Whole turns go first, so that the angle stays exact.
Parts Roots(Value powers, Value n, DType dtype) {
  const Value turns = Cast(Mod(powers, n), DType::kFloat64) / Cast(n, DType::kFloat64);
  const Value angle = turns * (-2 * std::numbers::pi);
  return {Cast(Cos(angle), dtype), Cast(Sin(angle), dtype)};
}

Value TimesTable(Value rows, Value columns) {
  return Unsqueeze(Range(0, rows), {1}) * Range(0, columns);
}

// These three transform the last axis, of length n.
Parts ByMatrix(const Parts& x, Value n) {
  return ProductOf(x, Roots(TimesTable(n, n), n, x.real.dtype()),
                   [](Value a, Value b) { return MatMul(a, b); });
}

// One step of Cooley and Tukey, for matrices with n = first * second columns.
Parts ByFactors(const Parts& x, Value first, Value second) {
  const Value rows = DimOf(x.real, 0);
  const Value n = first * second;
  const auto flip = [](Value part) { return Transpose(part, {0, 2, 1}); };
  Parts y = x.Map([&](Value part) { return flip(Reshape(part, {rows, first, second})); });
  y = Times(ByMatrix(y, first), Roots(TimesTable(second, first), n, x.real.dtype()));
  return ByMatrix(y.Map(flip), second).Map([&](Value part) {
    return Reshape(flip(part), {rows, n});
  });
}

// Bluestein's convolution with a chirp, for any n. Its own length is a square, which has factors.
Parts ByChirp(const Parts& x, Value n) {
  const DType dtype = x.real.dtype();
  const Value side = Cast(Ceil(Sqrt(Cast(n * 2, DType::kFloat64))), DType::kInt64);
  const Value length = side * side;
  const Value index = Range(0, length);
  const Value distance = Unsqueeze(Min(index, length - index), {0});
  const Parts ring = Roots(distance * distance, n * 2, dtype);
  const auto head = [&](Value part) { return SliceAxis(part, 1, 0, n); };
  const Parts chirp = ring.Map(head);
  const Parts padded =
      Times(x, chirp).Map([&](Value part) { return Pad(part, {0}, {length - n}, {1}); });
  const Parts spectrum =
      Times(ByFactors(padded, side, side), ByFactors(ring.Conjugate(), side, side));
  const Parts convolved = ByFactors(spectrum.Conjugate(), side, side).Conjugate();
  return Times(convolved.Map(head), chirp).Map([&](Value part) {
    return part / Cast(length, dtype);
  });
}

Parts TransformRows(const Parts& x, Value n) {
  const std::optional<Ints> known = ConstantInts(n);
  if (!known || (*known)[0] > kLongestMatrix * kLongestMatrix) return ByChirp(x, n);
  const int64_t length = (*known)[0];
  if (length <= kLongestDirect) return ByMatrix(x, n);
  auto factor = static_cast<int64_t>(std::sqrt(length));
  while (length % factor != 0) --factor;
  if (length / factor > kLongestMatrix) return ByChirp(x, n);
  return factor == 1 ? ByMatrix(x, n) : ByFactors(x, n / (length / factor), n / factor);
}

Values DecomposeDft(const Node& node) {
  const Value x = node.input(0);
  const int64_t axis = node.attrs().Int("axis");
  const int last = x.rank() - 2;
  const Value n = DimOf(x, axis);
  const Parts moved = Parts{At(x, 0, -1), x.dim(-1) == 2 ? At(x, 1, -1) : Value()}.Map(
      [&](Value part) { return MoveAxis(part, axis, last); });
  const Value others = ShapeOf(moved.real, 0, last);
  const Parts rows =
      moved.Map([&](Value part) { return Reshape(part, {ReduceProd(others, {0}), n}); });
  const Parts y = TransformRows(rows, n).Map([&](Value part) {
    part = Reshape(part, {others, n});
    if (node.attrs().Bool("one_sided")) part = SliceAxis(part, last, 0, n / 2 + 1);
    return MoveAxis(part, last, axis);
  });
  return {Stack({y.real, y.imag}, -1)};
}

}  // namespace

namespace op {

const OpDef kDft = {.name = "Dft", .infer = InferDft, .decompose = DecomposeDft};

}  // namespace op

OpTable FourierOps() {
  static constexpr const OpDef* kOps[] = {&op::kDft};
  return kOps;
}

Value Dft(Value x, int64_t axis, bool one_sided) {
  return Make(op::kDft, {x}, {{"axis", x.shape().Axis(axis)}, {"one_sided", one_sided}});
}

}  // namespace thaw
