#include "client/cli/option_values.h"

#include <array>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "core/base/text.h"

namespace thaw::cli {
namespace {

constexpr size_t kNone = std::string_view::npos;
// The domain that runtimes' kernels for TensorFlow's own ops are commonly registered in.
constexpr std::string_view kDefaultCustomDomain = "ai.onnx.converters.tensorflow";

// ONNX under one of these names would only fail later, in the other format's runtime.
constexpr auto kFormatsByExtension = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{".ms", "mslite"}, {".tflite", "tflite"}, {".ort", "ort"}});

std::string Trimmed(std::string_view text) {
  std::string trimmed(text);
  absl::StripAsciiWhitespace(&trimmed);
  return trimmed;
}

// The trimmed text before the first `separator` and, if there is one, after it.
std::pair<std::string, std::optional<std::string>> SplitOnce(std::string_view text,
                                                             char separator) {
  const size_t at = text.find(separator);
  if (at == kNone) return {Trimmed(text), std::nullopt};
  return {Trimmed(text.substr(0, at)), Trimmed(text.substr(at + 1))};
}

// "NAME[ARGUMENTS]" or "NAME(ARGUMENTS)" as its two parts.
std::pair<std::string, std::optional<std::string>> SplitArguments(std::string_view item) {
  const size_t open = item.find_first_of("[(");
  if (open == kNone) return {Trimmed(item), std::nullopt};
  if (item.back() != (item[open] == '[' ? ']' : ')')) {
    throw UsageError(
        Cat("'", item, "' must end with its closing bracket; put commas between items"));
  }
  return {Trimmed(item.substr(0, open)), Trimmed(item.substr(open + 1, item.size() - open - 2))};
}

int64_t ParseDimension(const std::string& text, std::string_view item) {
  if (text == "?" || absl::AsciiStrToLower(text) == "none") return -1;
  int64_t size = 0;
  if (!absl::SimpleAtoi(text, &size) || size < -1) {
    throw UsageError(Cat("'", text, "' in '", item,
                         "' is not a dimension; write a size, or -1, ? or None to leave it open"));
  }
  return size;
}

// With the empty items.
std::vector<std::string_view> SplitOutsideBrackets(std::string_view text) {
  std::vector<std::string_view> items;
  int depth = 0;
  size_t start = 0;
  for (size_t i = 0; i < text.size() && depth >= 0; ++i) {
    if (text[i] == '[' || text[i] == '(') ++depth;
    if (text[i] == ']' || text[i] == ')') --depth;
    if (text[i] == ',' && depth == 0) {
      items.push_back(text.substr(start, i - start));
      start = i + 1;
    }
  }
  if (depth != 0) throw UsageError(Cat("the brackets in '", text, "' do not match"));
  items.push_back(text.substr(start));
  return items;
}

}  // namespace

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string Keyword(std::string_view text) { return absl::AsciiStrToLower(Trimmed(text)); }

std::vector<std::string> SplitList(std::string_view text) {
  std::vector<std::string> items;
  for (const std::string_view piece : SplitOutsideBrackets(text)) {
    if (std::string item = Trimmed(piece); !item.empty()) items.push_back(std::move(item));
  }
  return items;
}

v1::Input ParseInput(std::string_view item) {
  const auto [name, shape] = SplitArguments(item);
  if (name.empty()) throw UsageError(Cat("the shape '", item, "' has no name before it"));
  v1::Input input;
  input.set_name(name);
  if (!shape) return input;
  std::vector<std::string_view> dims = SplitOutsideBrackets(*shape);
  // Nothing is a scalar, and Python writes "(3,)". Any other gap is a mistake.
  if (dims.back().empty()) dims.pop_back();
  v1::Shape& sizes = *input.mutable_shape();
  for (const std::string_view dim : dims) sizes.add_dims(ParseDimension(Trimmed(dim), item));
  return input;
}

std::vector<v1::FixedInput> ParseFixedInputs(std::string_view text) {
  std::vector<v1::FixedInput> inputs;
  for (const std::string_view item : SplitOutsideBrackets(text)) {
    const auto [name, value] = SplitOnce(item, '=');
    if (value && !name.empty()) {
      inputs.emplace_back().set_name(name);
      inputs.back().set_value(*value);
    } else if (value || inputs.empty()) {
      throw UsageError(Cat("'", item, "' must be NAME=VALUE, as in is_training=false"));
    } else if (!name.empty()) {
      inputs.back().mutable_value()->append(Cat(",", item));
    }
  }
  return inputs;
}

v1::CustomOp ParseCustomOp(std::string_view item) {
  const auto [head, attributes] = SplitArguments(item);
  const auto [op, domain] = SplitOnce(head, ':');
  if (op.empty() || domain == "") throw UsageError(Cat("'", item, "' must be OP or OP:DOMAIN"));
  v1::CustomOp custom;
  custom.set_op(op);
  custom.set_domain(domain.value_or(std::string(kDefaultCustomDomain)));
  for (const std::string& attribute : SplitList(attributes.value_or(""))) {
    const auto [position, name] = SplitOnce(attribute, '=');
    int32_t input = 0;
    if (!name || name->empty() || !absl::SimpleAtoi(position, &input) || input < 0 ||
        !custom.mutable_input_attributes()->insert({input, *name}).second) {
      throw UsageError(Cat("'", attribute, "' in '", item,
                           "' must be POSITION=ATTRIBUTE, once for an input, as in 1=axis"));
    }
  }
  return custom;
}

std::string ParseDomain(std::string_view item) {
  auto [domain, version] = SplitOnce(item, ':');
  if (domain.empty() || version.value_or("1") != "1") {
    throw UsageError(Cat("'", item, "' must be DOMAIN or DOMAIN:1; thaw writes only version 1"));
  }
  return std::move(domain);
}

v1::Format ChooseFormat(std::string_view name, std::string_view output) {
  std::string chosen = Trimmed(name);
  if (chosen.empty()) {
    chosen = "onnx";
    const std::string lower_case = absl::AsciiStrToLower(std::string(output));
    for (const auto& [extension, implied] : kFormatsByExtension) {
      if (lower_case.ends_with(extension)) chosen = implied;
    }
  }
  v1::Format format = v1::FORMAT_UNSPECIFIED;
  if (!v1::Format_Parse("FORMAT_" + absl::AsciiStrToUpper(chosen), &format) ||
      format == v1::FORMAT_UNSPECIFIED) {
    throw UsageError(
        Cat("thaw does not write the format '", chosen, "'; it writes onnx and mslite"));
  }
  return format;
}

}  // namespace thaw::cli
