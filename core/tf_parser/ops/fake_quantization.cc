// Ops that round floats onto a grid and leave them floats.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/base/text.h"
#include "core/ir/ops/image.h"
#include "core/ir/ops/quantization.h"
#include "core/tf_parser/quantized_range.h"

namespace thaw::tf {
namespace {

// The values (code - zero_point) * step.
struct Grid {
  Codes codes;
  Value step;
  Value zero_point;
};

// Whether the grid is known, and bytes can stand for its values.
bool FitsBytes(const Grid& grid) {
  const Tensor* step = grid.step.constant();
  if (step == nullptr || step->dtype() != DType::kFloat32 || grid.codes.steps() > UINT8_MAX ||
      grid.zero_point.constant() == nullptr) {
    return false;
  }
  const std::vector<double> steps = step->Doubles();
  return !steps.empty() && std::all_of(steps.begin(), steps.end(), [](double size) {
    return size >= FLT_MIN && std::isfinite(size);
  });
}

// `rounded`, which is rounded onto the grid as TensorFlow does it, by way of codes if possible.
Value ThroughCodes(Value rounded, const Grid& grid) {
  if (!FitsBytes(grid) || rounded.constant() != nullptr) return rounded;
  const int shift = grid.codes.lowest < 0 ? -INT8_MIN : 0;
  const Value zero_point = Cast(grid.zero_point + shift, DType::kUInt8);
  // Quantize breaks ties in another way, so it only meets values that are rounded already.
  return Dequantize(Quantize(rounded, grid.step, zero_point), grid.step, zero_point);
}

// The grid is shifted until 0 lies on it. TensorFlow's kernels differ in whether they divide by the
// step or multiply by its inverse.
Value FakeQuant(const OpContext& op, const FloatRange& asked, bool divides) {
  const int64_t bits = op.Int("num_bits", 8);
  op.Require(bits >= 2 && bits <= 16, Cat("has ", bits, " bits, and needs 2 to 16"));
  Codes codes = Codes::Of(static_cast<int>(bits), false);
  if (op.Bool("narrow_range", false)) ++codes.lowest;

  // A range from 0 to 0 gives zeros: the clamp sees to that, whatever the step.
  const Value empty = And(Equal(asked.min, 0), Equal(asked.max, 0));
  const Value width = Select(empty, 1, asked.max - asked.min);
  const Value step = width / codes.steps();
  const Value inverse = codes.steps() / width;
  const Value zero_point =
      RoundAway(Clip(codes.lowest - asked.min / step, codes.lowest, codes.highest));
  const FloatRange range = {(codes.lowest - zero_point) * step,
                            Select(empty, 0, (codes.highest - zero_point) * step)};

  const Value x = op.Input(0);
  const Value shifted = Clamp(x, range.min, range.max) - range.min;
  const Value zero = Floor(-range.min * inverse + 0.5);
  const Value rounded = Floor((divides ? shifted / step : shifted * inverse) - zero + 0.5) * step;
  if (UniformValue(empty) != 0) return Select(empty, 0, rounded);
  return ThroughCodes(rounded, {codes, step, zero_point});
}

Values FakeQuantWithArgs(OpContext& op) {
  const FloatRange range = {op.Scalar(DType::kFloat32, op.Float("min", -6)),
                            op.Scalar(DType::kFloat32, op.Float("max", 6))};
  return {FakeQuant(op, range, /*divides=*/false)};
}

Values FakeQuantWithVars(OpContext& op) {
  return {FakeQuant(op, ScalarRange(op, 1), /*divides=*/true)};
}

Values FakeQuantPerChannel(OpContext& op) {
  return {FakeQuant(op, {op.Input(1, 1), op.Input(2, 1)}, /*divides=*/false)};
}

FloatRange OwnRange(const OpContext& op) {
  const Value x = op.Input(0);
  const int64_t axis = op.Int("axis", -1);
  if (axis == -1) return {ReduceAll(op::kReduceMin, x), ReduceAll(op::kReduceMax, x)};
  Ints others = Iota(0, x.rank());
  others.erase(others.begin() + x.shape().Axis(axis));
  return {ReduceMin(x, others, true), ReduceMax(x, others, true)};
}

// The grid has 0 at code 0, and its step is set by the side of the range that needs the larger one.
// `given` is null to take the range of x.
Value RoundSymmetrically(const OpContext& op, Value bits, const FloatRange* given) {
  const Value x = op.Input(0);
  const bool is_signed = op.Bool("signed_input", true);
  const Value count = Pow(2, Cast(bits, DType::kFloat64));
  const Value lowest = is_signed ? (op.Bool("narrow_range", false) ? 1 : 0) - count / 2 : count * 0;
  const Value highest = (is_signed ? count / 2 : count) - 1;
  const FloatRange ends = {Cast(lowest, x.dtype()), Cast(highest, x.dtype())};

  const FloatRange asked = given != nullptr ? *given : OwnRange(op);
  const FloatRange sides = StepsPerUnit(asked, ends);
  const Value by_min = Less(sides.min, sides.max);
  const Value scale = Select(by_min, sides.min, sides.max);
  const Value step = Select(by_min, asked.min / ends.min, asked.max / ends.max);
  const FloatRange range = {Select(by_min, asked.min, ends.min * step),
                            Select(by_min, ends.max * step, asked.max)};

  const Value level = (given != nullptr ? Clamp(x, range.min, range.max) : x) * scale;
  const bool halves_up = op.String("round_mode", "HALF_TO_EVEN") == "HALF_UP";
  const Value rounded = (halves_up ? Floor(level + 0.5) : Round(level)) * step;
  if (given == nullptr || bits.constant() == nullptr) return rounded;
  const Codes codes = {UniformValue(lowest).value_or(0), UniformValue(highest).value_or(HUGE_VAL)};
  return ThroughCodes(rounded, {codes, step, FullLike(step, 0)});
}

Value BitsAttribute(const OpContext& op) {
  return op.Scalar(DType::kInt32, static_cast<double>(op.Int("num_bits", 8)));
}

Values QuantizeAndDequantizeV1(OpContext& op) {
  const Value x = op.Input(0);
  const FloatRange range = {ScalarLike(x, op.Float("input_min", 0)),
                            ScalarLike(x, op.Float("input_max", 0))};
  return {
      RoundSymmetrically(op, BitsAttribute(op), op.Bool("range_given", false) ? &range : nullptr)};
}

Values QuantizeAndDequantize(OpContext& op) {
  const bool is_v3 = op.op() == "QuantizeAndDequantizeV3";
  const Value bits = is_v3 ? Reshape(op.Input(3), Ints()) : BitsAttribute(op);
  if (!op.Bool("range_given", is_v3)) return {RoundSymmetrically(op, bits, nullptr)};
  const FloatRange range = RangeAlongAxis(op, 1);
  return {RoundSymmetrically(op, bits, &range)};
}

constexpr std::string_view kNoCodeForNan =
    "A constant range of up to 8 bits becomes QuantizeLinear and DequantizeLinear, which turn NaN "
    "into a number.";

constexpr Translator kTranslators[] = {
    {.ops = "FakeQuantWithMinMaxArgs", .translate = FakeQuantWithArgs, .limits = kNoCodeForNan},
    {.ops = "FakeQuantWithMinMaxVars", .translate = FakeQuantWithVars, .limits = kNoCodeForNan},
    {.ops = "FakeQuantWithMinMaxVarsPerChannel",
     .translate = FakeQuantPerChannel,
     .limits = kNoCodeForNan},
    {.ops = "QuantizeAndDequantize", .translate = QuantizeAndDequantizeV1, .limits = kNoCodeForNan},
    {.ops = "QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4",
     .translate = QuantizeAndDequantize,
     .limits = kNoCodeForNan},
};

}  // namespace

Translators FakeQuantizationTranslators() { return kTranslators; }

}  // namespace thaw::tf
