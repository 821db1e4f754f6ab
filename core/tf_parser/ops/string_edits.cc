// Ops that measure, match and change strings.
#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/base/text.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/pieces.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

using Strings = std::vector<std::string>;

constexpr int kAsciiEnd = 0x80;
// In UTF-8, the bytes from kAsciiEnd up to this one continue a character.
constexpr int kContinuationEnd = 0xc0;

Values ChangeCase(OpContext& op) {
  op.Require(op.String("encoding", "").empty(), "changes case by Unicode's rules, which ONNX lacks",
             "leave out the encoding, or change the case before the model");
  Strings from = EachByte("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  Strings to = EachByte("abcdefghijklmnopqrstuvwxyz");
  if (op.op() == "StringUpper") std::swap(from, to);
  return {Substitute(op.Input(0), from, to)};
}

// Whitespace stays where its string has text both before and after it.
Values Strip(OpContext& op) {
  const Strings spaces = EachByte(kWhitespace);
  const Pieces pieces = StringSplit(Flatten(op.Input(0)), spaces);
  const Runs runs = RunsOf(pieces);
  const Value has_text = Not(IsEmptyText(pieces.texts));
  const Value seen = CountWithin(runs, has_text);
  const Value before = seen - Int64(has_text);
  const Value total = Gather(Gather(seen, LastItems(runs)), runs.owners);
  const Value joints =
      Select(And(Greater(before, 0), Less(before, total)),
             Gather(Texts(op.module(), spaces), pieces.marks), Text(op.module(), ""));
  return {Rejoin(pieces, joints, op.Input(0))};
}

// The bytes or characters of some strings, as attribute "unit" says.
struct Units {
  Value codes;
  // Where each begins in `codes`. After a string's last comes the place where the string ends.
  Value bounds;
  // For each string, its first in `bounds`, and their count.
  Value firsts;
  Value counts;
};

Units UnitsOf(const OpContext& op, Value vector) {
  const Value codes = BytesOf(vector).codes;
  Value positions = Positions(codes);
  if (op.String("unit", "BYTE") != "BYTE") {
    positions = TruePositions(Or(Less(codes, kAsciiEnd), GreaterEqual(codes, kContinuationEnd)));
  }
  const Runs runs = RunsOf(Less(Gather(codes, positions), 0));
  return {codes, Concat({positions, ShapeOf(codes)}, 0), runs.starts + 1,
          LastItems(runs) - runs.starts};
}

Values Length(OpContext& op) {
  const Value x = op.Input(0);
  return {Reshape(Cast(UnitsOf(op, Flatten(x)).counts, DType::kInt32), ShapeOf(x))};
}

Values Substr(OpContext& op) {
  const Value x = Expand(op.Input(0), ShapeOf(op.Input(1)));
  const auto each = [&](int input) { return Flatten(Expand(Int64(op.Input(input)), ShapeOf(x))); };
  const Units units = UnitsOf(op, Flatten(x));
  const Value start = Select(Less(each(1), 0), each(1) + units.counts, each(1));
  const Value rest = units.counts - start;
  // A negative length is the rest of the bytes, but no characters.
  const Operand if_negative = op.String("unit", "BYTE") == "BYTE" ? Operand(rest) : Operand(0);
  const Value count = Select(Less(each(2), 0), if_negative, Min(each(2), rest));
  const Value from = Gather(units.bounds, units.firsts + start);
  const Value to = Gather(units.bounds, units.firsts + start + count);

  const Runs runs = RunsOf(Less(units.codes, 0));
  const Value here = Positions(units.codes);
  const Value kept =
      And(GreaterEqual(here, Gather(from, runs.owners)), Less(here, Gather(to, runs.owners)));
  const Value bytes = Gather(Texts(op.module(), AllBytes()), units.codes);
  return {Reshape(JoinRuns(Select(kept, bytes, Text(op.module(), "")), runs.places), ShapeOf(x))};
}

// The attribute of a Static op, or that input of its twin.
std::string Argument(const OpContext& op, std::string_view name, int input) {
  return op.op().starts_with("Static") ? std::string(op.String(name)) : ConstText(op, input, name);
}

// For each ASCII character, whether it matches. The evaluator has the regular expressions.
std::optional<Ints> AsciiMatches(Module& module, std::string_view pattern) {
  Strings ascii = AllBytes();
  ascii.resize(kAsciiEnd);
  const Tensor* matches = RegexMatch(Texts(module, ascii), pattern).constant();
  return matches == nullptr ? std::nullopt : std::optional(matches->Integers());
}

std::string Pattern(const OpContext& op) {
  std::string pattern = Argument(op, "pattern", 1);
  op.Require(AsciiMatches(op.module(), pattern).has_value(),
             Cat("has the pattern '", pattern, "', which is not a regular expression"));
  return pattern;
}

// The text that a pattern of plain and escaped characters stands for.
std::optional<std::string> LiteralOf(std::string_view pattern) {
  constexpr std::string_view kSpecial = "^$.|?*+()[]{}";
  std::string text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (kSpecial.find(pattern[i]) != std::string_view::npos) return std::nullopt;
    if (pattern[i] == '\\') {
      ++i;
      if (i == pattern.size() || !absl::ascii_ispunct(pattern[i])) return std::nullopt;
    }
    text += pattern[i];
  }
  return text.empty() ? std::nullopt : std::optional(text);
}

// Whether a valid pattern is one class, such as [^a-z] or \s, that treats all characters beyond
// ASCII alike.
bool IsAsciiClass(std::string_view pattern) {
  const auto is_plain_escape = [](char c) {
    return absl::ascii_ispunct(c) || std::string_view("sSdDwWfnrtv").find(c) != std::string::npos;
  };
  if (pattern.size() == 2) return pattern[0] == '\\' && is_plain_escape(pattern[1]);
  if (!pattern.starts_with('[')) return pattern == ".";
  const size_t first = pattern.starts_with("[^") ? 2 : 1;
  for (size_t i = first; i < pattern.size(); ++i) {
    if (!absl::ascii_isascii(pattern[i])) return false;
    if (pattern[i] == ']' && i > first) return i + 1 == pattern.size();
    if (pattern[i] == '\\') {
      ++i;
      if (i == pattern.size() || !is_plain_escape(pattern[i])) return false;
    } else if (pattern.substr(i, 2) == "[:") {
      const size_t end = pattern.find(":]", i + 2);
      if (end != std::string_view::npos) i = end + 1;
    }
  }
  return false;
}

// Replaces each character of a class, or with `repeats` each run of them.
Value ReplaceClass(Value x, const std::string& pattern, bool repeats, const std::string& rewrite) {
  Module& module = x.module();
  const Ints ascii = AsciiMatches(module, pattern).value_or(Ints(kAsciiEnd));
  const bool beyond_ascii = UniformValue(RegexMatch(Text(module, "é"), pattern)) == 1;
  Strings matching;
  Strings replacements;
  for (int code = 0; code <= UINT8_MAX; ++code) {
    if (code < kAsciiEnd ? ascii[code] == 0 : !beyond_ascii) continue;
    matching.emplace_back(1, static_cast<char>(code));
    replacements.push_back(code >= kAsciiEnd && code < kContinuationEnd ? "" : rewrite);
  }
  if (matching.empty()) return x;
  if (!repeats || rewrite.empty()) return Substitute(x, matching, replacements);

  const Pieces pieces = StringSplit(Flatten(x), matching);
  const Value is_first = Less(pieces.marks, 0);
  const Value ends_a_run = Int64(Or(is_first, Not(IsEmptyText(pieces.texts))));
  const Value after_text = Equal(SliceAxis(Pad(ends_a_run, {1}, {0}, {0}), 0, 0, -1), 1);
  return Rejoin(pieces,
                Select(And(after_text, Not(is_first)), Text(module, rewrite), Text(module, "")), x);
}

Values Replace(OpContext& op) {
  const Value x = op.Input(0);
  std::string pattern = Pattern(op);
  const std::string rewrite = Argument(op, "rewrite", 2);
  const bool global = op.Bool("replace_global", true);
  // Standard ONNX cannot replace by a pattern, but the usual ones only cut and join.
  if (x.constant() == nullptr && global && rewrite.find('\\') == std::string::npos) {
    if (const auto literal = LiteralOf(pattern)) return {Substitute(x, {*literal}, {rewrite})};
    if (IsAsciiClass(pattern)) return {ReplaceClass(x, pattern, false, rewrite)};
    if (pattern.ends_with('+')) {
      const std::string atom = pattern.substr(0, pattern.size() - 1);
      if (IsAsciiClass(atom) || (atom.size() == 1 && LiteralOf(atom))) {
        return {ReplaceClass(x, atom, true, rewrite)};
      }
    }
  }
  return {RegexReplace(x, pattern, rewrite, global)};
}

Values FullMatch(OpContext& op) { return {RegexMatch(op.Input(0), Pattern(op))}; }

constexpr Translator kTable[] = {
    {.ops = "StringLower StringUpper",
     .translate = ChangeCase,
     .limits = "Not with `encoding='utf-8'`. Needs opset 20 or `ai.onnx.contrib`."},
    {.ops = "StringStrip", .translate = Strip, .limits = "Needs opset 20 or `ai.onnx.contrib`."},
    {.ops = "StringLength", .translate = Length, .limits = "Needs opset 20 or `ai.onnx.contrib`."},
    {.ops = "Substr", .translate = Substr, .limits = "Needs opset 20 or `ai.onnx.contrib`."},
    {.ops = "StaticRegexReplace RegexReplace",
     .translate = Replace,
     .limits = "A constant pattern. Replacing every match of plain text, of a class of ASCII "
               "characters or its negation, or of a run of these, needs opset 20; all else needs "
               "`ai.onnx.contrib`."},
    {.ops = "StaticRegexFullMatch RegexFullMatch",
     .translate = FullMatch,
     .limits = "A constant pattern. Needs opset 20 or `ai.onnx.contrib`."},
};

}  // namespace

Translators StringEditsTranslators() { return kTable; }

}  // namespace thaw::tf
