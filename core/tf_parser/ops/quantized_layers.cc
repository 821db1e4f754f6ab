// TensorFlow 1's eight-bit layers. Each tensor of codes travels with its range, in mode MIN_FIRST.
#include "core/base/text.h"
#include "core/tf_parser/image_layout.h"
#include "core/tf_parser/quantized_range.h"

namespace thaw::tf {
namespace {

// The code for `number`, held within the type of `codes`.
Value NearestCode(double number, const FloatRange& range, DType dtype) {
  const Codes all = Codes::Of(dtype);
  return Cast(Clip(MinFirstCode(number, range, dtype), all.lowest, all.highest), dtype);
}

// As int32. It lies outside the type if the range lacks 0.
Value ZeroCode(Value codes, const FloatRange& range) {
  return Cast(MinFirstCode(0, range, codes.dtype()), DType::kInt32);
}

Value Centred(Value codes, const FloatRange& range) {
  return Cast(codes, DType::kInt32) - ZeroCode(codes, range);
}

// int32 products of the codes of inputs 0 and 1, whose ranges are inputs 2 to 5, with their range.
Values WithProductRange(const OpContext& op, Value products) {
  const auto step = [&](int operand) {
    const FloatRange range = ScalarRange(op, 2 + 2 * operand);
    return (range.max - range.min) / Codes::Of(op.Input(operand).dtype()).steps();
  };
  const Value unit = step(0) * step(1);
  const Codes codes = Codes::Of(DType::kInt32);
  return {products, unit * codes.lowest, unit * codes.highest};
}

void RequireWideResult(const OpContext& op, std::string_view attribute) {
  op.Require(op.ElementType(attribute, DType::kInt32) == DType::kInt32, "needs a qint32 result");
}

// Unlike Conv2D, this op centres its windows where they need less than the whole image.
Value WithoutSkippedRim(Value x, Value weights, const Ints& strides, bool same) {
  for (int axis = 2; axis < 4; ++axis) {
    const int64_t stride = strides[axis - 2];
    if (stride <= 2) continue;
    const Value size = DimOf(x, axis);
    const Value kernel = DimOf(weights, axis);
    const Value spare =
        same ? Mod(size + (stride - 1), stride) + 1 - kernel : Mod(size - kernel, stride) - 1;
    x = SliceAxis(x, axis, Max(spare, 0) / 2, kToEnd);
  }
  return x;
}

Values QuantizedConv2D(OpContext& op) {
  RequireWideResult(op, "out_type");
  const ImageLayout layout(op, 2);
  const Value weights = Centred(Transpose(op.Input(1, 4), {3, 2, 0, 1}), ScalarRange(op, 4));
  const Ints strides = layout.Spatial("strides");
  const Window window = layout.WindowWith(strides);
  const Value x =
      WithoutSkippedRim(layout.ToIr(op.Input(0, 4)), weights, strides, HasSamePadding(op));
  const auto convolve = [&](Value codes, Value zero) {
    return Conv(Cast(codes, DType::kInt32) - Cast(zero, DType::kInt32), weights, {}, window);
  };
  // Integer kernels take a zero point of the codes' type. One beyond it is made up for apart.
  const FloatRange range = ScalarRange(op, 2);
  const Value zero = NearestCode(0, range, x.dtype());
  const Value true_zero = ZeroCode(x, range);
  const Value excess = Cast(zero, DType::kInt32) - true_zero;
  const Value sums = convolve(x, zero);
  const auto corrected = [&]() -> Values {
    const Value inside = convolve(FullLike(x, 1), ScalarLike(x, 0));
    const Value outside = Unsqueeze(ReduceSum(weights, {1, 2, 3}), {1, 2}) - inside;
    // TensorFlow pads with the low byte of a zero point that is too high.
    const Value padding = Min(Mod(true_zero, 256) - true_zero, 0);
    return {sums + excess * inside + padding * outside};
  };
  const Value whole = If(Equal(excess, 0), [&]() -> Values { return {sums}; }, corrected)[0];
  return WithProductRange(op, layout.FromIr(whole));
}

Values QuantizedMatMul(OpContext& op) {
  RequireWideResult(op, "Toutput");
  return WithProductRange(op, MatMul(Centred(op.Input(0, 2), ScalarRange(op, 2)),
                                     Centred(op.Input(1, 2), ScalarRange(op, 4)),
                                     op.Bool("transpose_a", false), op.Bool("transpose_b", false)));
}

Values QuantizedMul(OpContext& op) {
  RequireWideResult(op, "Toutput");
  return WithProductRange(
      op, Centred(op.Input(0), ScalarRange(op, 2)) * Centred(op.Input(1), ScalarRange(op, 4)));
}

Value InRange(Value codes, const FloatRange& from, const FloatRange& to, DType dtype) {
  return MinFirstCodes(MinFirstFloats(codes, from), to, dtype);
}

Values QuantizedBiasAdd(OpContext& op) {
  constexpr int kHeadroom = 1 << 17;
  RequireWideResult(op, "out_type");
  const FloatRange a = ScalarRange(op, 2);
  const FloatRange b = ScalarRange(op, 4);
  const Value max = Max(Max(a.max, -a.min), Max(b.max, -b.min)) * kHeadroom;
  const FloatRange range = {-max, max};
  const Value bias =
      InRange(op.Input(1, 1), b, range, DType::kInt32) + NearestCode(0, range, DType::kInt32);
  return {InRange(op.Input(0), a, range, DType::kInt32) + bias, range.min, range.max};
}

Values QuantizedRelu(OpContext& op) {
  const FloatRange range = ScalarRange(op, 1);
  const DType dtype = op.Input(0).dtype();
  op.Require(op.ElementType("out_type", DType::kUInt8) == dtype, "needs one type in and out");
  Value codes = Max(op.Input(0), NearestCode(0, range, dtype));
  if (op.op() == "QuantizedRelu6") codes = Min(codes, NearestCode(6, range, dtype));
  return {codes, range.min, range.max};
}

// The mean of the codes, rounded towards zero.
Value TruncatedMean(Value x, const Ints& kernel, const Window& window) {
  // Up to this many codes, float32 errs by much less than the gap between two means.
  constexpr int64_t kMaxFloat32Window = 4096;
  const int64_t count = Product(kernel);
  const DType real = count <= kMaxFloat32Window ? DType::kFloat32 : DType::kFloat64;
  const Value mean = AvgPool(Cast(x, real), kernel, window);
  return Cast(mean + Sign(mean) * (0.5 / static_cast<double>(count)), x.dtype());
}

template <Value (*kPool)(Value, const Ints&, const Window&)>
Values QuantizedPool(OpContext& op) {
  const ImageLayout layout(op, 2);
  const FloatRange range = ScalarRange(op, 1);
  const Value pooled = kPool(layout.ToIr(op.Input(0, 4)), layout.Spatial("ksize"),
                             layout.WindowWith(layout.Spatial("strides")));
  return {layout.FromIr(pooled), range.min, range.max};
}

Values QuantizedReshape(OpContext& op) {
  const FloatRange range = ScalarRange(op, 2);
  return {Reshape(op.Input(0), op.Input(1)), range.min, range.max};
}

Values QuantizedConcat(OpContext& op) {
  const int count = (op.input_count() - 1) / 3;
  op.Require(count > 0, "has nothing to join");
  Values parts = op.Inputs(1, count);
  const auto range_of = [&](int part) -> FloatRange {
    return {Reshape(op.Input(1 + count + part), Ints()),
            Reshape(op.Input(1 + 2 * count + part), Ints())};
  };
  FloatRange all = {Min(range_of(0).min, 0), range_of(0).max};
  for (int i = 1; i < count; ++i) {
    all = {Min(all.min, range_of(i).min), Max(all.max, range_of(i).max)};
  }
  const DType dtype = parts[0].dtype();
  if (IsSigned(dtype)) {
    all.max = Max(Abs(all.min), Abs(all.max));
    all.min = -all.max;
  }
  for (int i = 0; i < count; ++i) {
    const FloatRange own = range_of(i);
    parts[i] = Select(And(Equal(own.min, all.min), Equal(own.max, all.max)), parts[i],
                      InRange(parts[i], own, all, dtype));
  }
  return {Concat(parts, op.ConstInt(0)), all.min, all.max};
}

constexpr std::string_view kOutput = "output min_output max_output";
constexpr std::string_view kOutputFirst = "output output_min output_max";

constexpr Translator kTranslators[] = {
    {.ops = "QuantizedConv2D",
     .translate = QuantizedConv2D,
     .outputs = kOutput,
     .limits = "The filter's height and width must be known."},
    {.ops = "QuantizedMatMul", .translate = QuantizedMatMul, .outputs = "out min_out max_out"},
    {.ops = "QuantizedMul", .translate = QuantizedMul, .outputs = "z min_z max_z"},
    {.ops = "QuantizedBiasAdd", .translate = QuantizedBiasAdd, .outputs = "output min_out max_out"},
    {.ops = "QuantizedRelu QuantizedRelu6",
     .translate = QuantizedRelu,
     .outputs = "activations min_activations max_activations"},
    {.ops = "QuantizedMaxPool", .translate = QuantizedPool<MaxPool>, .outputs = kOutput},
    {.ops = "QuantizedAvgPool", .translate = QuantizedPool<TruncatedMean>, .outputs = kOutput},
    {.ops = "QuantizedReshape", .translate = QuantizedReshape, .outputs = kOutputFirst},
    {.ops = "QuantizedConcat",
     .translate = QuantizedConcat,
     .outputs = kOutputFirst,
     .limits = "The axis must be constant."},
};

}  // namespace

Translators QuantizedLayersTranslators() { return kTranslators; }

}  // namespace thaw::tf
