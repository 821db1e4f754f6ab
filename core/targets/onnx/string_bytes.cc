// Each string is cut at each byte, on its own. The lengths of the pieces then tell where that byte
// stands, and patterns tell the lengths.
#include "core/targets/onnx/string_bytes.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/ir/ops.h"
#include "core/ir/ops/strings.h"

namespace thaw::onnx {
namespace {

// RE2 counts only to 1,000, so a length is put together from its remainders by these. They are
// coprime, and their product is over 8e9.
constexpr auto kModuli = std::to_array<int64_t>({19, 23, 25, 27, 29, 31, 32});

// Matches where the length's remainder by `modulus` has `bit` set.
std::string PatternOfBit(int64_t modulus, int64_t bit) {
  std::vector<std::string> ranges;
  for (int64_t low = bit; low < modulus; low += 2 * bit) {
    ranges.push_back(Cat("\\C{", low, ",", std::min(low + bit, modulus) - 1, "}"));
  }
  return Cat("(?:\\C{", modulus, "})*(?:", Join(ranges, "|"), ")");
}

Value LengthsInBytes(Value vector, Emitter& onnx) {
  const int64_t period = Product({kModuli.begin(), kModuli.end()});
  Values bits;
  Ints weights;
  for (const int64_t modulus : kModuli) {
    // Leaves 1 by this modulus, and 0 by the others.
    int64_t unit = period / modulus;
    while (unit % modulus != 1) unit += period / modulus;
    for (int64_t bit = 1; bit < modulus; bit *= 2) {
      bits.push_back(RegexMatch(vector, PatternOfBit(modulus, bit)));
      weights.push_back(unit * bit);
    }
  }
  const Value table = Reshape(Concat(bits, 0), {std::ssize(bits), -1});
  const Value terms = Cast(table, DType::kInt64) * Unsqueeze(onnx.Vector(weights), {1});
  return Mod(ReduceSum(terms, {0}), period);
}

}  // namespace

Value MarksOfEveryByte(Emitter& onnx, Value x, const std::vector<std::string>& delimiters) {
  const int64_t kinds = std::ssize(delimiters);
  // One more string, so that no tensor below is empty.
  const Value strings = Concat({x, Texts(x.module(), {"."})}, 0);
  const Dim size = strings.dim(0);
  Values padded;
  Values counts;
  for (const std::string& delimiter : delimiters) {
    const Values cut =
        onnx.EmitAll("StringSplit", {strings}, {{"delimiter", std::string_view(delimiter)}},
                     {{DType::kString, Dims{size, Dim()}}, {DType::kInt64, Dims{size}}});
    padded.push_back(cut[0]);
    counts.push_back(cut[1]);
  }
  const Value pieces = Concat(padded, 1);
  const Value counted = Reshape(Concat(counts, 0), {kinds, -1});
  const Value first_columns = CumSum(ReduceMax(counted, {1}), 0, /*exclusive=*/true);
  // By string and byte. An empty string has a count of 0.
  const Value cuts = Max(Transpose(counted, {1, 0}) - 1, 0);

  // A group is the cuts of one string at one byte.
  const Value groups = Flatten(NonZero(Less(0, Flatten(cuts))));
  const Value sizes = Gather(Flatten(cuts), groups);
  const Value starts = CumSum(sizes, 0, /*exclusive=*/true);
  const Value total = ReduceSum(sizes, {0});
  const Value none = Expand(onnx.Vector({0}), {total});
  const Value member = CumSum(ScatterNd(none, Unsqueeze(starts, {1}), FullLike(starts, 1)), 0) - 1;

  // These are for each cut.
  const Value group = Gather(groups, member);
  const Value string = group / kinds;
  const Value mark = Mod(group, kinds);
  const Value first = Gather(starts, member);
  const Value column = Gather(first_columns, mark) + Range(0, total) - first;
  const Value before = Gather(Flatten(pieces), string * DimOf(pieces, 1) + column);
  const Value steps = LengthsInBytes(before, onnx) + 1;
  const Value ends = CumSum(steps, 0);
  const Value homes = CumSum(ReduceSum(cuts, {1}) + 1, 0, /*exclusive=*/true);
  const Value places = Gather(homes, string) + ends - Gather(ends - steps, first);

  const Value unmarked = Expand(onnx.Vector({-1}), {total + DimOf(strings, 0)});
  return SliceAxis(ScatterNd(unmarked, Unsqueeze(places, {1}), mark), 0, 0, -2);
}

}  // namespace thaw::onnx
