// Fourier transforms, and the audio features that are built on them.
#include <bit>
#include <cmath>
#include <numbers>

#include "core/ir/formulas.h"
#include "core/ir/ops/complex.h"
#include "core/ir/ops/fourier.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

using std::numbers::pi;

// "Pairs" are complex numbers as Dft has them, with a last axis of 2.
Value ToPairs(Value z) { return Stack({Real(z), Imag(z)}, -1); }
Value FromPairs(Value pairs) { return Complex(At(pairs, 0, -1), At(pairs, 1, -1)); }

// Transforms the axes from `first` to `end` - 1.
Value Transform(Value pairs, int first, int end) {
  for (int axis = first; axis < end; ++axis) pairs = Dft(pairs, axis);
  return pairs;
}

// The first of the last `count` axes.
int FirstAxis(Value x, int count) { return x.shape().Axis(-count); }

Value SizeFrom(Value x, int first) {
  return Cast(ReduceProd(ShapeOf(x, first), {0}), PartType(x.dtype()));
}

template <int Axes>
Values Fft(OpContext& op) {
  const Value z = op.Input(0);
  return {FromPairs(Transform(ToPairs(z), FirstAxis(z, Axes), z.rank()))};
}

// With the parts exchanged before and after, the forward transform is the inverse.
template <int Axes>
Values InverseFft(OpContext& op) {
  const Value z = op.Input(0);
  const int first = FirstAxis(z, Axes);
  const Value pairs =
      Transform(Stack({Imag(z), Real(z)}, -1), first, z.rank()) / SizeFrom(z, first);
  return {Complex(At(pairs, 1, -1), At(pairs, 0, -1))};
}

// Cuts the last axes to `lengths`. TensorFlow rejects an operand that is shorter.
Value Cropped(Value x, int count, Value lengths) {
  const int first = FirstAxis(x, count);
  const Value cut = Slice(x, Ints(count, 0), lengths, Iota(first, x.rank()));
  const std::optional<Ints> known = ConstantInts(lengths);
  if (!known) return cut;
  Shape shape = x.shape();
  for (int i = 0; i < count; ++i) shape[first + i] = (*known)[i];
  return WithShape(cut, shape);
}

Value LengthsOf(OpContext& op, int count) {
  const Value lengths = Reshape(Int64(op.Input(1, 1)), {count});
  for (const int64_t length : ConstantInts(lengths).value_or(Ints())) {
    if (length < 0) Refuse(Code::kMalformedModel, "its 'fft_length' is negative");
  }
  return lengths;
}

template <int Axes>
Values RealFft(OpContext& op) {
  const Value x = Cropped(op.Input(0), Axes, LengthsOf(op, Axes));
  const int last = x.rank() - 1;
  const Value half = Dft(Unsqueeze(x, {-1}), last, /*one_sided=*/true);
  return {FromPairs(Transform(half, FirstAxis(x, Axes), last))};
}

template <int Axes>
Values InverseRealFft(OpContext& op) {
  const Value lengths = LengthsOf(op, Axes);
  const Value n = At(lengths, -1);
  const Value z = Cropped(op.Input(0), Axes, op.Vector({SliceAxis(lengths, 0, 0, -1), n / 2 + 1}));
  const int last = z.rank() - 1;
  const DType dtype = PartType(z.dtype());
  // The real part of the inverse is that of the conjugate's forward transform.
  const Value half = Transform(ToPairs(Conj(z)), FirstAxis(z, Axes), last);
  // Each frequency that has a mirror image stands for both.
  const Value frequency = Range(0, n / 2 + 1);
  const Value mirrored = And(Greater(frequency, 0), Less(frequency * 2, n));
  const Value weights = (Cast(mirrored, dtype) + 1) / Cast(ReduceProd(lengths, {0}), dtype);
  const Value whole = Pad(half * Unsqueeze(weights, {1}), {0}, {(n - 1) / 2}, {last});
  return {At(Dft(whole, last), 0, -1)};
}

Value Counting(OpContext& op, const Operand& count) {
  return Cast(Range(op.Scalar(DType::kInt64, 0), count), DType::kFloat64);
}

// In float64, as TensorFlow does it: the logarithm that usually follows magnifies the quiet bins.
Values AudioSpectrogram(OpContext& op) {
  constexpr int64_t kLongestWindow = 1 << 30;
  const int64_t window = op.Int("window_size");
  const int64_t stride = op.Int("stride");
  if (window < 2 || window > kLongestWindow || stride < 1) {
    Refuse(Code::kMalformedModel, "'window_size' or 'stride' is out of range");
  }
  const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(window)));
  const Value channels = Transpose(Cast(op.Input(0, 2), DType::kFloat64), {1, 0});
  const Value starts = Range(0, Max(DimOf(channels, 1) - (window - 1), 0), stride);
  const Value offsets = Range(op.Scalar(DType::kInt64, 0), window);
  const Value hann = 0.5 - Cos(Counting(op, window) * (2 * pi / static_cast<double>(window))) * 0.5;
  const Value frames = Gather(channels, Unsqueeze(starts, {1}) + offsets, 1) * hann;
  const Value pairs = Dft(Unsqueeze(Pad(frames, {0}, {length - window}, {2}), {3}), 2, true);
  const Value squares = pairs * pairs;
  const Value power = Cast(At(squares, 0, 3) + At(squares, 1, 3), DType::kFloat32);
  return {op.Bool("magnitude_squared", false) ? power : Sqrt(power)};
}

// Triangles that overlap by half and are evenly spaced in mels, as [bins, channels].
Value MelFilters(OpContext& op, Value bins, int64_t channels) {
  constexpr double kBreakHertz = 700;
  const double lowest = op.Float("lower_frequency_limit", 20);
  const double highest = op.Float("upper_frequency_limit", 4000);
  const double first_mel = std::log1p(lowest / kBreakHertz);
  const double spacing =
      (std::log1p(highest / kBreakHertz) - first_mel) / (static_cast<double>(channels) + 1);
  const Value bin = Counting(op, bins);
  const Value hertz_per_bin =
      Cast(op.Input(1, 0), DType::kFloat64) * 0.5 / Cast(bins - 1, DType::kFloat64);
  const Value used = And(GreaterEqual(bin, Floor(lowest / hertz_per_bin + 1.5)),
                         LessEqual(bin, highest / hertz_per_bin));
  const Value mel = Log(bin * hertz_per_bin / kBreakHertz + 1);
  const Value place = Unsqueeze(Select(used, (mel - first_mel) / spacing - 1, -1), {1});
  // The fraction is kept apart, since it would lose digits beside the channel's number.
  const Value distance =
      Float32(Floor(place)) - Float32(Counting(op, channels)) + Float32(place - Floor(place));
  return Relu(1 - Abs(distance));
}

Values Mfcc(OpContext& op) {
  constexpr double kQuietest = 1e-12;
  const Value power = op.Input(0, 3);
  const int64_t channels = op.Int("filterbank_channel_count", 40);
  const int64_t coefficients = op.Int("dct_coefficient_count", 13);
  if (coefficients < 1 || coefficients > channels) {
    Refuse(Code::kMalformedModel,
           "'dct_coefficient_count' is not from 1 to the number of channels");
  }
  const Value bands = MatMul(Sqrt(power), MelFilters(op, DimOf(power, 2), channels));
  const Value angles =
      Unsqueeze(Counting(op, channels) + 0.5, {1}) * (Counting(op, coefficients) * pi / channels);
  const Value cosines = Cos(angles) * std::sqrt(2 / static_cast<double>(channels));
  return {MatMul(Log(Max(bands, kQuietest)), Cast(cosines, DType::kFloat32))};
}

constexpr std::string_view kLimits = "An open length that turns out to be 0 may fail the run.";

constexpr Translator kTranslators[] = {
    {.ops = "FFT", .translate = Fft<1>, .limits = kLimits},
    {.ops = "FFT2D", .translate = Fft<2>, .limits = kLimits},
    {.ops = "FFT3D", .translate = Fft<3>, .limits = kLimits},
    {.ops = "IFFT", .translate = InverseFft<1>, .limits = kLimits},
    {.ops = "IFFT2D", .translate = InverseFft<2>, .limits = kLimits},
    {.ops = "IFFT3D", .translate = InverseFft<3>, .limits = kLimits},
    {.ops = "RFFT", .translate = RealFft<1>, .limits = kLimits},
    {.ops = "RFFT2D", .translate = RealFft<2>, .limits = kLimits},
    {.ops = "RFFT3D", .translate = RealFft<3>, .limits = kLimits},
    {.ops = "IRFFT", .translate = InverseRealFft<1>, .limits = kLimits},
    {.ops = "IRFFT2D", .translate = InverseRealFft<2>, .limits = kLimits},
    {.ops = "IRFFT3D", .translate = InverseRealFft<3>, .limits = kLimits},
    {"AudioSpectrogram", AudioSpectrogram},
    {"Mfcc", Mfcc},
};

}  // namespace

Translators SpectralTranslators() { return kTranslators; }

}  // namespace thaw::tf
