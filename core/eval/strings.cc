#include "core/ir/ops/strings.h"

#include <re2/re2.h>

#include <array>
#include <unordered_map>

#include "absl/strings/numbers.h"
#include "core/base/text.h"
#include "core/eval/kernel.h"
#include "core/ir/infer.h"

namespace thaw::eval {
namespace {

using Strings = std::vector<std::string>;

template <typename Key>
Ints PositionsIn(const std::vector<Key>& keys, const std::vector<Key>& wanted) {
  std::unordered_map<Key, int64_t> places(keys.size());
  for (int64_t i = 0; i < std::ssize(keys); ++i) places[keys[i]] = i;
  Ints positions;
  positions.reserve(wanted.size());
  for (const Key& key : wanted) {
    const auto found = places.find(key);
    positions.push_back(found == places.end() ? -1 : found->second);
  }
  return positions;
}

Tensors LookupKernel(const Node& /*node*/, const Tensors& in) {
  const Ints positions = in[0].dtype() == DType::kString
                             ? PositionsIn(in[1].Strings(), in[0].Strings())
                             : PositionsIn(in[1].Integers(), in[0].Integers());
  return {Tensor::FromInts(DType::kInt64, in[0].dims(), positions)};
}

double TextBytes(const Tensor& x) {
  double bytes = 0;
  for (const std::string& text : x.Strings()) bytes += static_cast<double>(text.size()) + 1;
  return bytes;
}

// Counts bytes, since each of a row of such nodes may double the text.
double ConcatWork(const Node& node, const Tensors& in) {
  const double elements = ResultElements(node, in);
  double work = 0;
  for (const Tensor& x : in) {
    if (x.size() > x.stored_size() * 1024) return elements * elements;
    if (x.size() > 0) work += TextBytes(x) / static_cast<double>(x.size()) * elements;
  }
  return work;
}

Tensors ConcatKernel(const Node& node, const Tensors& in) {
  const Ints dims = ResultDims(node);
  Strings texts = in[0].BroadcastTo(dims).Strings();
  const Strings tails = in[1].BroadcastTo(dims).Strings();
  for (size_t i = 0; i < texts.size(); ++i) texts[i] += tails[i];
  return {Tensor::FromStrings(dims, std::move(texts))};
}

Tensors SplitKernel(const Node& node, const Tensors& in) {
  const Strings& delimiters = node.attrs().StringList("delimiters");
  const size_t width = delimiters[0].size();
  std::string bytes;
  for (const std::string& delimiter : delimiters) bytes += delimiter;
  Strings texts;
  Ints marks;
  for (const std::string& text : in[0].Strings()) {
    marks.push_back(-1);
    size_t start = 0;
    for (int64_t left = node.attrs().Int("max_splits"); left != 0; --left) {
      const size_t end = width == 1 ? text.find_first_of(bytes, start) : text.find(bytes, start);
      if (end == std::string::npos) break;
      texts.push_back(text.substr(start, end - start));
      marks.push_back(static_cast<int64_t>(bytes.find(text[end])));
      start = end + width;
    }
    texts.push_back(text.substr(start));
  }
  return {Tensor::FromStrings({std::ssize(marks)}, std::move(texts)), Tensor::Vector(marks)};
}

Tensor Printed(const Tensor& x) {
  Strings texts;
  for (int64_t value : x.Integers()) {
    texts.push_back(IsSigned(x.dtype()) ? Cat(value) : Cat(static_cast<uint64_t>(value)));
  }
  return Tensor::FromStrings(x.dims(), std::move(texts));
}

Tensors CastKernel(const Node& node, const Tensors& in) {
  const DType to = node.attrs().ElementType("to");
  if (to == DType::kString) return {Printed(in[0])};
  std::vector<double> reals;
  Ints integers;
  for (const std::string& text : in[0].Strings()) {
    bool parsed = false;
    if (to == DType::kFloat32) {
      float value = 0;
      parsed = absl::SimpleAtof(text, &value);
      reals.push_back(value);
    } else if (to == DType::kFloat64) {
      parsed = absl::SimpleAtod(text, &reals.emplace_back());
    } else if (IsSigned(to)) {
      parsed = absl::SimpleAtoi(text, &integers.emplace_back());
    } else {
      uint64_t value = 0;
      parsed = absl::SimpleAtoi(text, &value);
      integers.push_back(static_cast<int64_t>(value));
    }
    if (!parsed) Expect(node, false, Cat("'", text, "' is not a number"));
  }
  if (IsFloat(to)) return {Tensor::FromDoubles(to, in[0].dims(), reals)};
  const Tensor numbers = Tensor::FromInts(to, in[0].dims(), integers);
  Expect(node, numbers.Integers() == integers, "a number is out of range");
  return {numbers};
}

Tensors MatchKernel(const Node& node, const Tensors& in) {
  const RE2 pattern(node.attrs().String("pattern"), RE2::Quiet);
  Expect(node, pattern.ok(), pattern.error());
  Ints matches;
  for (const std::string& text : in[0].Strings()) {
    matches.push_back(RE2::FullMatch(text, pattern) ? 1 : 0);
  }
  return {Tensor::FromInts(DType::kBool, in[0].dims(), matches)};
}

// Every place may match, so a row of such nodes may multiply the text as well.
double ReplaceWork(const Node& node, const Tensors& in) {
  return TextBytes(in[0]) * static_cast<double>(node.attrs().String("rewrite").size() + 1);
}

Tensors ReplaceKernel(const Node& node, const Tensors& in) {
  const RE2 pattern(node.attrs().String("pattern"), RE2::Quiet);
  Expect(node, pattern.ok(), pattern.error());
  const std::string& rewrite = node.attrs().String("rewrite");
  Strings texts = in[0].Strings();
  for (std::string& text : texts) {
    if (node.attrs().Bool("global")) {
      RE2::GlobalReplace(&text, pattern, rewrite);
    } else {
      RE2::Replace(&text, pattern, rewrite);
    }
  }
  return {Tensor::FromStrings(in[0].dims(), std::move(texts))};
}

constexpr auto kKernels = std::to_array<Kernel>({
    {&op::kLookup, LookupKernel},
    {&op::kStringConcat, ConcatKernel, ConcatWork},
    {&op::kStringSplit, SplitKernel},
    {&op::kStringCast, CastKernel},
    {&op::kRegexMatch, MatchKernel},
    {&op::kRegexReplace, ReplaceKernel, ReplaceWork},
});

}  // namespace

KernelTable StringsKernels() { return kKernels; }

}  // namespace thaw::eval
