// Strings, which are sequences of bytes, and finding keys.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// Operands: x, and a vector of keys of its type, int64 or string. For each element the position of
// the last key that equals it, or -1. A composite.
extern const OpDef kLookup;
// a followed by b, with broadcasting.
extern const OpDef kStringConcat;
// Cuts each string of a vector at attribute "delimiters": one that is not empty, or several
// distinct bytes. With one, a positive "max_splits" limits the cuts in each string. Gives `Pieces`.
extern const OpDef kStringSplit;
// Attribute "to": integers to their decimal text, or text to numbers. Text that is no number of
// that type is an error.
extern const OpDef kStringCast;
// Whether the whole string matches attribute "pattern", in RE2's syntax.
extern const OpDef kRegexMatch;
// Attributes "pattern", "rewrite" and "global", as in RE2's Replace and GlobalReplace.
extern const OpDef kRegexReplace;

}  // namespace op

// The pieces of all strings in order, empty ones included; so each string has at least one.
struct Pieces {
  Value texts;
  // int64: which delimiter stood before the piece, or -1 for the first piece of a string.
  Value marks;
};

Value Lookup(Value x, Value keys);
Value StringConcat(Value a, Value b);
Pieces StringSplit(Value vector, const std::vector<std::string>& delimiters,
                   int64_t max_splits = -1);
Value StringCast(Value x, DType to);
Value RegexMatch(Value x, std::string_view pattern);
Value RegexReplace(Value x, std::string_view pattern, std::string_view rewrite, bool global);

// A constant scalar, and a constant vector.
Value Text(Module& module, std::string_view text);
Value Texts(Module& module, std::vector<std::string> texts);
// Which strings are empty.
Value IsEmptyText(Value x);

}  // namespace thaw
