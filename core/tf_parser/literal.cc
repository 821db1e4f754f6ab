#include "core/tf_parser/literal.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/diagnostic.h"
#include "core/base/text.h"

namespace thaw::tf {
namespace {

[[noreturn]] void Reject(std::string_view text, const Type& type) {
  Refuse(Code::kInvalidOption, Cat("'", text, "' is not a value of type ", type),
         "write a value as in false, 0.5 or [1,2,3]");
}

// The sizes that the brackets give, going by the first list at each depth.
Ints BracketedSizes(std::string_view text) {
  Ints sizes;
  size_t depth = 0;
  size_t first_lists = SIZE_MAX;  // The depths down to which the first list is still open.
  for (const char letter : text) {
    if (letter == '[' && ++depth > sizes.size()) sizes.push_back(1);
    if (letter == ']' && depth > 0) first_lists = std::min(first_lists, --depth);
    if (letter == ',' && depth > 0 && depth <= first_lists) ++sizes[depth - 1];
  }
  return sizes;
}

// A uint64 keeps its bits.
bool ParseInteger(const std::string& word, DType dtype, int64_t& number) {
  if (IsSigned(dtype)) return absl::SimpleAtoi(word, &number);
  uint64_t bits = 0;
  const bool parsed = absl::SimpleAtoi(word, &bits);
  number = static_cast<int64_t>(bits);
  return parsed;
}

std::optional<Tensor> ParseElements(const std::vector<std::string>& words, DType dtype) {
  const Ints dims = {std::ssize(words)};
  if (dtype == DType::kString) return Tensor::FromStrings(dims, words);
  std::vector<double> reals(words.size());
  Ints integers(words.size());
  for (size_t i = 0; i < words.size(); ++i) {
    bool flag = false;
    const bool parsed = dtype == DType::kBool ? absl::SimpleAtob(words[i], &flag)
                        : IsInteger(dtype)    ? ParseInteger(words[i], dtype, integers[i])
                                              : absl::SimpleAtod(words[i], &reals[i]);
    if (!parsed) return std::nullopt;
    if (flag) reals[i] = 1;
  }
  if (!IsInteger(dtype)) return Tensor::FromDoubles(dtype, dims, reals);
  const Tensor tensor = Tensor::FromInts(dtype, dims, integers);
  return tensor.Integers() == integers ? std::optional(tensor) : std::nullopt;
}

}  // namespace

Tensor ParseLiteral(std::string_view text, const Type& type) {
  const bool is_scalar = type.shape.has_rank() ? type.shape.rank() == 0 : !text.starts_with('[');
  if (type.dtype == DType::kString && is_scalar)
    return Tensor::FromStrings({}, {std::string(text)});
  std::vector<std::string> words =
      absl::StrSplit(std::string(text), absl::ByAnyChar("[],"), absl::SkipWhitespace());
  for (std::string& word : words) absl::StripAsciiWhitespace(&word);
  const std::optional<Tensor> elements = ParseElements(words, type.dtype);
  if (!elements) Reject(text, type);

  Ints sizes = BracketedSizes(text);
  if (type.shape.is_static() && (words.size() == 1 || sizes.size() <= 1))
    sizes = type.shape.sizes();
  if (type.shape.is_static() && words.size() == 1) return elements->Reshaped({}).BroadcastTo(sizes);
  if (sizes.empty() && !type.shape.is_static() && (words.size() != 1 || !is_scalar))
    sizes = {elements->size()};
  if (Product(sizes) != elements->size() ||
      !Covers(type, {.dtype = type.dtype, .shape = Shape::Of(sizes)})) {
    Reject(text, type);
  }
  return elements->Reshaped(sizes);
}

}  // namespace thaw::tf
