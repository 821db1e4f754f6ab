// Random numbers that are a function of a seed. They follow TensorFlow's CPU kernels bit for bit,
// through the Philox 4x32-10 generator of Salmon and others.
#include <array>
#include <cmath>
#include <numbers>

#include "core/ir/formulas.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

constexpr int kPhilox = 1;
constexpr int kChosenByDevice = 3;

// A word has 32 bits, and is held in a uint64 so that products keep their upper half.
using Block = std::array<Value, 4>;

Value LowBits(Value x, int count) { return Mod(x, int64_t{1} << count); }
Value LowWord(Value x) { return LowBits(x, 32); }
Value HighWord(Value x) { return Binary(op::kShiftRight, x, 32); }
Value Joined(Value low, Value high) { return low + Binary(op::kShiftLeft, high, 32); }
Value Xor(Value a, Value b) { return Binary(op::kBitXor, a, b); }

// uint64 scalars.
struct Generator {
  Value key;
  Value counter_low;
  Value counter_high;

  Block Draw() const {
    Block words = {LowWord(counter_low), HighWord(counter_low), LowWord(counter_high),
                   HighWord(counter_high)};
    for (int64_t round = 0; round < 10; ++round) {
      const Value first = words[0] * int64_t{0xD2511F53};
      const Value second = words[2] * int64_t{0xCD9E8D57};
      words = {Xor(Xor(HighWord(second), words[1]), LowWord(key + round * 0x9E3779B9)),
               LowWord(second),
               Xor(Xor(HighWord(first), words[3]), LowWord(HighWord(key) + round * 0xBB67AE85)),
               LowWord(first)};
    }
    return words;
  }
};

Generator FromSeed(Value seed) {
  seed = UInt64(Cast(seed, DType::kInt64));
  const Value key =
      Constant(seed.module(), Tensor::FromInts(DType::kUInt64, {}, Ints{0x02461E293EC8F720}));
  const Block mixed = Generator{key, At(seed, 0), At(seed, 1)}.Draw();
  return {Joined(mixed[0], mixed[1]), ScalarLike(key, 0), Joined(mixed[2], mixed[3])};
}

Values Algorithm(OpContext& op) { return {op.Scalar(DType::kInt32, kPhilox)}; }

Values KeyAndCounter(OpContext& op) {
  const Generator generator = FromSeed(op.Input(0, 1));
  Values results = {Unsqueeze(generator.key, {0}),
                    Stack({generator.counter_low, generator.counter_high}, 0)};
  if (op.op().ends_with("Alg")) results.push_back(Algorithm(op)[0]);
  return results;
}

// The first `words_each` words for each element of the node's shape, as vectors over the blocks.
Block DrawFor(OpContext& op, int words_each) {
  Generator generator;
  if (op.op().ends_with("V2")) {
    const int64_t algorithm = op.ConstInt(3);
    op.Require(algorithm == kPhilox || algorithm == kChosenByDevice,
               "uses a generator other than Philox", "draw the numbers with alg='philox'");
    generator = {At(op.Input(1, 1), 0), At(op.Input(2, 1), 0), At(op.Input(2, 1), 1)};
  } else {
    generator = FromSeed(op.Input(1, 1));
  }
  const Value count = ReduceProd(Cast(op.Input(0, 1), DType::kInt64), {0});
  const Value low = generator.counter_low + UInt64(Range(0, (count * words_each + 3) / 4));
  const Value carry = UInt64(Less(low, generator.counter_low));
  return Generator{generator.key, low, generator.counter_high + carry}.Draw();
}

// The numbers of each block in turn, in the node's shape.
Value Interleaved(OpContext& op, const Values& numbers) {
  const Value shape = Cast(op.Input(0, 1), DType::kInt64);
  return Reshape(SliceAxis(Flatten(Stack(numbers, 1)), 0, 0, ReduceProd(shape, {0})), shape);
}

// Uniform in [0, 1): the low bits of the words are the fraction. 16-bit floats come as float32.
Values Fractions(OpContext& op, DType dtype) {
  const bool wide = dtype == DType::kFloat64;
  const Block words = DrawFor(op, wide ? 2 : 1);
  Values fractions = wide ? Values{Joined(words[1], words[0]), Joined(words[3], words[2])}
                          : Values(words.begin(), words.end());
  const int bits = FormatOf(dtype).fraction_bits;
  for (Value& x : fractions) {
    x = Cast(LowBits(x, bits), wide ? dtype : DType::kFloat32) * std::ldexp(1.0, -bits);
  }
  return fractions;
}

Values Uniform(OpContext& op) {
  const DType dtype = op.ElementType("dtype", DType::kFloat32);
  return {Cast(Interleaved(op, Fractions(op, dtype)), dtype)};
}

// The method of Box and Muller.
Values Normal(OpContext& op) {
  const DType dtype = op.ElementType("dtype", DType::kFloat32);
  Values numbers = Fractions(op, dtype == DType::kFloat64 ? dtype : DType::kFloat32);
  for (size_t i = 0; i < numbers.size(); i += 2) {
    const Value radius = Sqrt(Log(Max(numbers[i], 1e-7)) * -2);
    const Value angle = numbers[i + 1] * (2 * std::numbers::pi);
    numbers[i] = Sin(angle) * radius;
    numbers[i + 1] = Cos(angle) * radius;
  }
  return {Cast(Interleaved(op, numbers), dtype)};
}

Value RandomBits(OpContext& op, DType dtype) {
  if (SizeOf(dtype) == 4) {
    const Block words = DrawFor(op, 1);
    return Interleaved(op, {words.begin(), words.end()});
  }
  const Block words = DrawFor(op, 2);
  return Interleaved(op, {Joined(words[0], words[1]), Joined(words[2], words[3])});
}

Values FullInt(OpContext& op) {
  const DType dtype = op.ElementType("dtype", DType::kUInt64);
  return {Cast(RandomBits(op, dtype), dtype)};
}

Values UniformInt(OpContext& op) {
  const Value low = op.Input(op.input_count() - 2, 0);
  const Value start = UInt64(low);
  const Value range = UInt64(op.Input(op.input_count() - 1, 0)) - start;
  return {Cast(start + Mod(RandomBits(op, low.dtype()), range), low.dtype())};
}

constexpr std::string_view kLimits = "Philox alone, named by a constant.";

constexpr Translator kTranslators[] = {
    {"StatelessRandomGetAlg", Algorithm},
    {"StatelessRandomGetKeyCounter", KeyAndCounter, "key counter"},
    {"StatelessRandomGetKeyCounterAlg", KeyAndCounter, "key counter alg"},
    {"StatelessRandomUniform", Uniform},
    {"StatelessRandomNormal", Normal},
    {"StatelessRandomUniformInt", UniformInt},
    {"StatelessRandomUniformFullInt", FullInt},
    {.ops = "StatelessRandomUniformV2", .translate = Uniform, .limits = kLimits},
    {.ops = "StatelessRandomNormalV2", .translate = Normal, .limits = kLimits},
    {.ops = "StatelessRandomUniformIntV2", .translate = UniformInt, .limits = kLimits},
    {.ops = "StatelessRandomUniformFullIntV2", .translate = FullInt, .limits = kLimits},
};

}  // namespace

Translators StatelessRandomTranslators() { return kTranslators; }

}  // namespace thaw::tf
