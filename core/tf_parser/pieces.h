// Taking strings apart and putting them together. ONNX cannot look inside a string, but it can cut
// one at a byte; what was cut where is then arithmetic on integers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/ir/ops/strings.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {

inline constexpr std::string_view kWhitespace = " \t\n\v\f\r";

// Input `index`, which must be one constant string. `what` names it in a refusal.
std::string ConstText(const OpContext& op, int index, std::string_view what);

// Each byte of `bytes` once, as a string.
std::vector<std::string> EachByte(std::string_view bytes);
// The 256 strings of one byte, in order.
std::vector<std::string> AllBytes();

// Items that lie in runs, one after another. All three are int64 vectors.
struct Runs {
  Value starts;  // For each run, its first item.
  Value owners;  // For each item, its run,
  Value places;  // and its place within that.
};
// `is_first` is true for the first item of each run.
Runs RunsOf(Value is_first);
// A run for each string that was cut.
Runs RunsOf(const Pieces& pieces);
// For each item, how many of its run's items up to itself are set in `mask`.
Value CountWithin(const Runs& runs, Value mask);
// For each run, its last item.
Value LastItems(const Runs& runs);

// One string for each run of `texts`, given the items' places.
Value JoinRuns(Value texts, Value places);
// One string for each row of a matrix.
Value JoinRows(Value matrix, std::string_view separator = {});
// The strings that were cut, each piece after its one of `joints`, in the shape of `like`.
Value Rejoin(const Pieces& pieces, Value joints, Value like);
// x with each of `from`, which StringSplit must take as its delimiters, replaced by its one of
// `to`.
Value Substitute(Value x, const std::vector<std::string>& from, std::vector<std::string> to);

// The bytes of a vector of strings, as int64.
struct Bytes {
  // For each string a -1, and then its bytes.
  Value codes;
  // For each string, where its bytes begin in `codes`, and their count.
  Value offsets;
  Value lengths;
};
Bytes BytesOf(Value vector);

}  // namespace thaw::tf
