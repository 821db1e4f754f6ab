// Numbers as text, and text as numbers.
#include <algorithm>
#include <cmath>

#include "absl/strings/escaping.h"
#include "core/base/text.h"
#include "core/ir/formulas.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/pieces.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

constexpr int64_t kLimb = int64_t{1} << 32;
// Up to this many decimals, a float32's fraction times their power of ten is exact in float64.
constexpr int64_t kMaxPrecision = 12;
constexpr int64_t kMaxWidth = 1000;

// A vector of texts, and their lengths.
struct Field {
  Value texts;
  Value lengths;
};

Field Literal(Module& module, std::string_view text) {
  return {Text(module, text), Scalar(module, DType::kInt64, static_cast<double>(text.size()))};
}

Field operator+(const Field& a, const Field& b) {
  return {StringConcat(a.texts, b.texts), a.lengths + b.lengths};
}

Field Either(Value condition, const Field& a, const Field& b) {
  return {Select(condition, a.texts, b.texts), Select(condition, a.lengths, b.lengths)};
}

// The last `count` decimal digits of each of a vector of int64, as a matrix.
Value Digits(Value numbers, int64_t count) {
  Ints powers(count, 1);
  for (int64_t i = count - 1; i > 0; --i) powers[i - 1] = powers[i] * 10;
  return Mod(Unsqueeze(numbers, {1}) / Constant(numbers.module(), Tensor::Vector(powers)), 10);
}

// Of numbers in base kLimb, the highest limb first, by long division.
Field Decimal(Values limbs) {
  constexpr int kGroupDigits = 9;
  constexpr int64_t kGroup = 1'000'000'000;
  Values groups(limbs.size() + 1);
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    Value rest;
    for (Value& limb : limbs) {
      const Value dividend = rest ? rest * kLimb + limb : limb;
      limb = dividend / kGroup;
      rest = Mod(dividend, kGroup);
    }
    *group = Digits(rest, kGroupDigits);
  }
  const Value digits = Concat(groups, 1);
  const Value is_last = Equal(Positions(digits, 1), DimOf(digits, 1) - 1);
  const Value shown = Or(Greater(CumSum(digits, 1), 0), is_last);
  return {JoinRows(Select(shown, StringCast(digits, DType::kString), Text(digits.module(), ""))),
          ReduceSum(Int64(shown), {1})};
}

Field IntegerDigits(Value x) {
  const Value magnitude = Cast(IsSigned(x.dtype()) ? Abs(Int64(x)) : x, DType::kUInt64);
  return Decimal({Int64(Binary(op::kShiftRight, magnitude, 32)), Int64(Mod(magnitude, kLimb))});
}

// As "%f" prints a finite float32 that is not negative, given as float64.
Field FixedDigits(Value x, int64_t precision, bool always_point) {
  const double scale = std::pow(10.0, precision);
  Value whole = precision == 0 ? Round(x) : Floor(x);
  const Value fraction = Round((x - whole) * scale);
  whole = whole + Cast(Equal(fraction, scale), DType::kFloat64);
  Values limbs;
  for (int shift = 96; shift >= 0; shift -= 32) {
    const Value limb = Floor(whole * std::ldexp(1.0, -shift));
    whole = whole - limb * std::ldexp(1.0, shift);
    limbs.push_back(Int64(limb));
  }
  const Field head = Decimal(limbs) + Literal(x.module(), precision > 0 || always_point ? "." : "");
  if (precision == 0) return head;
  const Value decimals = JoinRows(StringCast(Digits(Int64(fraction), precision), DType::kString));
  return {StringConcat(head.texts, decimals), head.lengths + precision};
}

// As many of `filler` as bring each of `lengths` up to `width`.
Value Padding(Value lengths, int64_t width, char filler) {
  std::vector<std::string> paddings;
  for (int64_t count = 0; count <= width; ++count) paddings.emplace_back(count, filler);
  return Gather(Texts(lengths.module(), std::move(paddings)), Max(width - lengths, 0));
}

// As printf does with the flag `fill`. Zeros pad only where `is_finite`.
Value Aligned(const Field& sign, const Field& body, Value is_finite, std::string_view fill,
              int64_t width) {
  const Field both = sign + body;
  if (width <= 0) return both.texts;
  const Value spaces = Padding(both.lengths, width, ' ');
  if (fill == "-") return StringConcat(both.texts, spaces);
  if (fill != "0") return StringConcat(spaces, both.texts);
  const Value zeros = StringConcat(sign.texts, Padding(both.lengths, width, '0'));
  return Select(is_finite, StringConcat(zeros, body.texts), StringConcat(spaces, both.texts));
}

Value FormatVector(const OpContext& op, Value x, std::string_view fill, int64_t width) {
  Module& module = op.module();
  const Value always = op.Scalar(DType::kBool, 1);
  const Field nothing = Literal(module, "");
  const Field minus = Literal(module, "-");
  const Field plus = Literal(module, fill == "+" || fill == " " ? fill : "");
  if (x.dtype() == DType::kString) {
    // Of the flags, printf heeds only this one for a string.
    return Aligned(nothing, {x, BytesOf(x).lengths}, always, fill == "-" ? fill : "", width);
  }
  if (IsInteger(x.dtype())) {
    const Field sign = IsSigned(x.dtype()) ? Either(Less(x, 0), minus, plus) : nothing;
    return Aligned(sign, IntegerDigits(x), always, fill, width);
  }

  const int64_t precision = op.Int("precision", -1) < 0 ? 6 : op.Int("precision");
  op.Require(IsFloat(x.dtype()) && x.dtype() != DType::kFloat64 && precision <= kMaxPrecision &&
                 !op.Bool("scientific", false) && !op.Bool("shortest", false),
             "prints numbers in a way that ONNX cannot repeat exactly",
             "print integers, or float32 with at most 12 decimals; or print after the model");
  const Value wide = Cast(x, DType::kFloat64);
  const Value is_finite = Less(Abs(wide), kInfinity);
  const Field digits = FixedDigits(Select(is_finite, Abs(wide), 0), precision, fill == "#");
  const Field word = Either(IsNan(wide), Literal(module, "nan"), Literal(module, "inf"));
  return Aligned(Either(SignBit(wide), minus, plus), Either(is_finite, digits, word), is_finite,
                 fill, width);
}

Values AsString(OpContext& op) {
  const Value x = op.Input(0);
  const std::string_view fill = op.String("fill", "");
  const int64_t width = op.Int("width", -1);
  op.Require(width <= kMaxWidth, Cat("has a width above ", kMaxWidth));
  if (x.dtype() == DType::kBool) {
    return {Select(x, Text(op.module(), "true"), Text(op.module(), "false"))};
  }
  if (width <= 0 && x.dtype() == DType::kString) return {x};
  if (width <= 0 && IsInteger(x.dtype()) && fill != "+" && fill != " ") {
    return {StringCast(x, DType::kString)};
  }
  return {Reshape(FormatVector(op, Flatten(x), fill, width), ShapeOf(x))};
}

Values ToNumber(OpContext& op) {
  return {StringCast(op.Input(0), op.ElementType("out_type", DType::kFloat32))};
}

// The elements as TensorFlow's summaries show them.
Value Shown(const OpContext& op, Value x) {
  if (x.dtype() == DType::kBool) x = Int64(x);
  if (IsInteger(x.dtype())) return StringCast(x, DType::kString);
  op.Require(x.dtype() == DType::kString, "prints floats in a way that ONNX cannot repeat exactly",
             "print them with tf.strings.as_string");
  std::vector<std::string> special;
  std::vector<std::string> escapes;
  for (const std::string& byte : AllBytes()) {
    std::string escape = absl::Utf8SafeCEscape(byte);
    if (escape == byte) continue;
    special.push_back(byte);
    escapes.push_back(std::move(escape));
  }
  const Value quote = Text(op.module(), "\"");
  return StringConcat(StringConcat(quote, Substitute(x, special, escapes)), quote);
}

// What stands between the items along `axis`.
std::string Gap(int rank, int axis) {
  return axis == rank - 1 ? " " : std::string(rank - axis - 1, '\n') + std::string(axis + 1, ' ');
}

// What TensorFlow shows of a tensor when it shows no element.
Value Elided(Value x) {
  Module& module = x.module();
  if (x.dtype() == DType::kBool) return Text(module, "");
  if (x.rank() == 0) return Text(module, "...");
  return Select(Greater(DimOf(x, 0), 0), Text(module, Cat("[", Gap(x.rank(), 0), "...]")),
                Text(module, "[]"));
}

// A matrix of strings with "..." in place of all but `at_ends` columns at each end.
Value Shortened(Value items, int64_t at_ends) {
  const Value size = DimOf(items, 1);
  const Value dropped = Max(Max(size - at_ends, 0) - at_ends, 0);
  const Value is_long = Greater(dropped, 0);
  const Value places = Range(0, size - dropped + Int64(is_long));
  const Value sources = Select(Greater(places, at_ends), places + dropped - 1,
                               Select(Equal(places, at_ends), size, places));
  const Value dots = Expand(Text(items.module(), "..."), {DimOf(items, 0), 1});
  return Gather(Concat({items, dots}, 1), Select(is_long, sources, places), 1);
}

// In nested brackets. A negative `at_ends` shows all.
Value Summary(const OpContext& op, Value x, int64_t at_ends) {
  if (at_ends == 0) return Elided(x);
  Value text = Shown(op, x);
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const Value outer = ShapeOf(x, 0, axis);
    Value items = Reshape(text, {Volume(outer), DimOf(x, axis)});
    if (at_ends > 0) items = Shortened(items, at_ends);
    const Value opened = StringConcat(Text(op.module(), "["), JoinRows(items, Gap(x.rank(), axis)));
    text = Reshape(StringConcat(opened, Text(op.module(), "]")), outer);
  }
  return Select(Equal(SizeOf(x), 0), Elided(x), text);
}

Values Format(OpContext& op) {
  std::string_view text = op.String("template", "%s");
  const std::string_view placeholder = op.String("placeholder", "%s");
  Value result = Text(op.module(), "");
  for (Value x : op.Inputs()) {
    const size_t place = text.find(placeholder);
    op.Require(place != std::string_view::npos, "has more inputs than placeholders");
    result = StringConcat(result, Text(op.module(), text.substr(0, place)));
    result = StringConcat(result, Summary(op, x, op.Int("summarize", 3)));
    text.remove_prefix(place + placeholder.size());
  }
  return {StringConcat(result, Text(op.module(), text))};
}

constexpr Translator kTable[] = {
    {.ops = "AsString",
     .translate = AsString,
     .limits =
         "Floats up to float32, in fixed notation with at most 12 decimals; NaN has no minus. "
         "All but plain integers and bool need opset 20 or `ai.onnx.contrib`."},
    {.ops = "StringToNumber",
     .translate = ToNumber,
     .limits = "ONNX Runtime fails on a number outside float64's range, and may accept text that "
               "TensorFlow rejects."},
    {.ops = "StringFormat",
     .translate = Format,
     .limits = "Integers, bool and strings. Needs opset 20 or `ai.onnx.contrib`."},
};

}  // namespace

Translators StringNumbersTranslators() { return kTable; }

}  // namespace thaw::tf
