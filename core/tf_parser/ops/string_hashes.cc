// Hash buckets. The hash functions are spelt out in integer ops: no runtime has them, and the op of
// the same name in onnxruntime-extensions computes another function than TensorFlow does.
#include <array>

#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/pieces.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// Numbers beside a uint64 value keep their bits.
constexpr int64_t Bits(uint64_t number) { return static_cast<int64_t>(number); }

Value operator^(const Operand& a, const Operand& b) { return Binary(op::kBitXor, a, b); }
Value operator<<(Value x, const Operand& count) { return Binary(op::kShiftLeft, x, count); }
Value operator>>(Value x, int count) { return Binary(op::kShiftRight, x, count); }
Value RotateRight(Value x, int count) { return (x >> count) + (x << (64 - count)); }
Value ShiftMix(Value x) { return x ^ (x >> 47); }

// Reads a little-endian word from each of a vector of strings at once.
class Words {
 public:
  explicit Words(Value vector) {
    const Bytes bytes = BytesOf(vector);
    lengths_ = bytes.lengths;
    offsets_ = bytes.offsets + kMargin;
    words_ = UInt64(Pad(Max(bytes.codes, 0), {kMargin}, {kMargin + 8}, {0}));
    for (int width = 1; width < 8; width *= 2) {
      words_ = SliceAxis(words_, 0, 0, -width) + (SliceAxis(words_, 0, width, kToEnd) << 8 * width);
    }
  }

  // int64.
  Value lengths() const { return lengths_; }
  // At most kMargin bytes outside a string; what lies there is arbitrary.
  Value At(const Operand& position) const { return Gather(words_, offsets_ + position); }
  Value FromEnd(int count) const { return At(lengths_ - count); }

 private:
  static constexpr int kMargin = 64;

  Value words_;
  Value offsets_;
  Value lengths_;
};

// FarmHash's Fingerprint64. It has a formula for each range of lengths.
namespace farm {

constexpr int64_t k0 = Bits(0xc3a5c85c97cb3127);
constexpr int64_t k1 = Bits(0xb492b66fbe98f273);
constexpr int64_t k2 = Bits(0x9ae16a3b2f90404f);
constexpr int kBlock = 64;

Value Mix(Value u, Value v, Value factor) {
  return ShiftMix((v ^ ShiftMix((u ^ v) * factor)) * factor) * factor;
}

Value UpTo16(const Words& words, Value factor) {
  const Value length = UInt64(words.lengths());
  const Value first = words.At(0);
  const Value last = words.FromEnd(8);

  const Value y = (first << 56 >> 56) + (words.At(words.lengths() / 2) << 56 >> 48);
  const Value z = length + (last >> 56 << 2);
  const Value tiny = Select(Equal(words.lengths(), 0), k2, ShiftMix((y * k2) ^ (z * k0)) * k2);

  const Value is_small = Less(words.lengths(), 8);
  const Value a = first + k2;
  const Value u =
      Select(is_small, length + (first << 32 >> 29), RotateRight(last, 37) * factor + a);
  const Value v = Select(is_small, last >> 32, (RotateRight(a, 25) + last) * factor);
  return Select(Less(words.lengths(), 4), tiny, Mix(u, v, factor));
}

Value UpTo64(const Words& words, Value factor) {
  const Value is_short = LessEqual(words.lengths(), 32);
  const Value a = Select(is_short, words.At(0) * k1, words.At(0) * k2);
  const Value b = words.At(8);
  const Value c = words.FromEnd(8) * factor;
  const Value y = RotateRight(a + b, 43) + RotateRight(c, 30) + words.FromEnd(16) * k2;
  const Value z = Mix(y, a + RotateRight(b + k2, 18) + c, factor);

  const Value e = words.At(16) * factor;
  const Value f = words.At(24);
  const Value g = (y + words.FromEnd(32)) * factor;
  const Value h = (z + words.FromEnd(24)) * factor;
  const Value u = RotateRight(e + f, 43) + RotateRight(g, 30) + h;
  return Select(is_short, z, Mix(u, e + RotateRight(f + a, 18) + g, factor));
}

enum StatePart : uint8_t { kX, kY, kZ, kV0, kV1, kW0, kW1 };

// Takes in the 64 bytes from `position` on.
Values Absorb(const Words& words, Value position, const Values& state, Value factor, int weight) {
  std::array<Value, 8> word;
  for (int i = 0; i < std::ssize(word); ++i) word[i] = words.At(position + 8 * i);
  const auto half = [&](int first, Value a, Value b) {
    a = a + word[first];
    const Value sum = a + word[first + 1] + word[first + 2];
    return std::pair(sum + word[first + 3],
                     RotateRight(b + a + word[first + 3], 21) + RotateRight(sum, 44) + a);
  };
  const Value x = (RotateRight(state[kX] + state[kY] + state[kV0] + word[1], 37) * factor) ^
                  (state[kW1] * weight);
  const Value y =
      RotateRight(state[kY] + state[kV1] + word[6], 42) * factor + state[kV0] * weight + word[5];
  const Value z = RotateRight(state[kZ] + state[kW0], 33) * factor;
  const auto [v0, v1] = half(0, state[kV1] * factor, x + state[kW0]);
  const auto [w0, w1] = half(4, z + state[kW1], y + word[2]);
  return {z, y, x, v0, v1, w0, w1};
}

Value Long(const Words& words) {
  constexpr int kSeed = 81;
  const Value lengths = words.lengths();
  const Value zero = UInt64(FullLike(lengths, 0));
  const Value seed = zero + kSeed;
  const Value y = seed * k1 + 113;
  const Values initial = {
      seed * k2 + words.At(0), y, ShiftMix(y * k2 + 113) * k2, zero, zero, zero, zero};
  const Value blocks = (lengths - 1) / kBlock;
  Values state = While(Largest(blocks), {}, initial, [&](Value trip, const Values& before) {
    const Value position = Min(trip, blocks) * kBlock;
    Values after = Absorb(words, position, before, Operand(k1).Beside(zero), 1);
    for (size_t i = 0; i < after.size(); ++i) {
      after[i] = Select(Less(trip, blocks), after[i], before[i]);
    }
    return Trip{.carried = after};
  });

  const Value factor = (state[kZ] << 56 >> 55) + k1;
  state[kW0] = state[kW0] + UInt64(Mod(lengths - 1, kBlock));
  state[kV0] = state[kV0] + state[kW0];
  state[kW0] = state[kW0] + state[kV0];
  state = Absorb(words, lengths - kBlock, state, factor, 9);
  const Value u = Mix(state[kV0], state[kW0], factor) + ShiftMix(state[kY]) * k0 + state[kZ];
  return Mix(u, Mix(state[kV1], state[kW1], factor) + state[kX], factor);
}

Value Fingerprint(const Words& words) {
  const Value lengths = words.lengths();
  const Value factor = UInt64(lengths) * 2 + k2;
  const Value short_hash = UpTo16(words, factor);
  return If(
      LessEqual(Largest(lengths), 16), [&] { return Values{short_hash}; },
      [&] {
        const Value long_hash =
            Select(LessEqual(lengths, kBlock), UpTo64(words, factor), Long(words));
        return Values{Select(LessEqual(lengths, 16), short_hash, long_hash)};
      })[0];
}

}  // namespace farm

// MurmurHash64A, with TensorFlow's seed.
Value Murmur(const Words& words) {
  constexpr int64_t kFactor = Bits(0xc6a4a7935bd1e995);
  constexpr int64_t kSeed = 0xdecafcaffe;
  const Value whole = words.lengths() / 8;
  const Value initial = (UInt64(words.lengths()) * kFactor) ^ kSeed;
  const Value hash = While(Largest(whole), {}, {initial}, [&](Value trip, const Values& before) {
    const Value word = ShiftMix(words.At(Min(trip, whole) * 8) * kFactor) * kFactor;
    return Trip{.carried = {Select(Less(trip, whole), (before[0] ^ word) * kFactor, before[0])}};
  })[0];
  const Value left = Mod(words.lengths(), 8);
  const Value tail = Binary(op::kShiftRight, words.FromEnd(8), UInt64(Mod(8 - left, 8) * 8));
  return ShiftMix(ShiftMix(Select(Equal(left, 0), hash, (hash ^ tail) * kFactor)) * kFactor);
}

Values HashBucket(OpContext& op) {
  const int64_t buckets = op.Int("num_buckets");
  op.Require(buckets > 0, "has no buckets");
  const Value x = op.Input(0);
  const Words words(Flatten(x));
  const Value hash = op.op() == "StringToHashBucket" ? Murmur(words) : farm::Fingerprint(words);
  return {Reshape(Int64(Mod(hash, buckets)), ShapeOf(x))};
}

constexpr Translator kTable[] = {
    {.ops = "StringToHashBucketFast StringToHashBucket",
     .translate = HashBucket,
     .limits = "Needs opset 20 or `ai.onnx.contrib`."},
};

}  // namespace

Translators StringHashesTranslators() { return kTable; }

}  // namespace thaw::tf
