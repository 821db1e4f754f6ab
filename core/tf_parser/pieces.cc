#include "core/tf_parser/pieces.h"

#include <set>

#include "core/base/text.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"

namespace thaw::tf {

std::string ConstText(const OpContext& op, int index, std::string_view what) {
  const Tensor& text = op.ConstTensor(index);
  op.Require(text.dtype() == DType::kString && text.size() == 1, Cat("needs one ", what));
  return text.Strings()[0];
}

std::vector<std::string> EachByte(std::string_view bytes) {
  std::vector<std::string> each;
  for (char byte : std::set(bytes.begin(), bytes.end())) each.emplace_back(1, byte);
  return each;
}

std::vector<std::string> AllBytes() {
  std::vector<std::string> all;
  for (int byte = 0; byte <= UINT8_MAX; ++byte) all.emplace_back(1, static_cast<char>(byte));
  return all;
}

Runs RunsOf(Value is_first) {
  const Value starts = TruePositions(is_first);
  const Value owners = CumSum(Int64(is_first), 0) - 1;
  return {starts, owners, Positions(is_first) - Gather(starts, owners)};
}

Runs RunsOf(const Pieces& pieces) { return RunsOf(Less(pieces.marks, 0)); }

Value CountWithin(const Runs& runs, Value mask) {
  const Value ones = Int64(mask);
  const Value totals = CumSum(ones, 0);
  return totals - Gather(Gather(totals - ones, runs.starts), runs.owners);
}

Value LastItems(const Runs& runs) {
  return SliceAxis(Concat({runs.starts, ShapeOf(runs.owners)}, 0), 0, 1, kToEnd) - 1;
}

// Each trip joins neighbours in pairs, so a run of n items takes log n trips.
Value JoinRuns(Value texts, Value places) {
  const auto unfinished = [](Value now) { return Greater(Largest(now), 0); };
  return While({}, unfinished(places), {texts, places}, [&](Value /*trip*/, const Values& now) {
    const Value left = TruePositions(Equal(Mod(now[1], 2), 0));
    const Value is_alone = Equal(Gather(Pad(now[1], {0}, {1}, {0}), left + 1), 0);
    const Value padded = Concat({now[0], Texts(texts.module(), {""})}, 0);
    const Value right = Gather(padded, Select(is_alone, -1, left + 1));
    const Value halved = Gather(now[1], left) / 2;
    return Trip{unfinished(halved), {StringConcat(Gather(now[0], left), right), halved}};
  })[0];
}

Value JoinRows(Value matrix, std::string_view separator) {
  // Up to this many columns, a node for each is smaller than the loop.
  constexpr int64_t kMaxUnrolled = 8;
  const Value nothing = Text(matrix.module(), "");
  const Value joint = Text(matrix.module(), separator);
  const Dim columns = matrix.dim(1);
  if (columns.is_static() && columns.size() > 0 && columns.size() <= kMaxUnrolled) {
    Value joined = At(matrix, 0, 1);
    for (int64_t column = 1; column < columns.size(); ++column) {
      joined = StringConcat(StringConcat(joined, joint), At(matrix, column, 1));
    }
    return joined;
  }
  if (!separator.empty()) {
    matrix = StringConcat(Select(Equal(Positions(matrix, 1), 0), nothing, joint), matrix);
  }
  // A run cannot be empty.
  matrix = Concat({matrix, Expand(nothing, {DimOf(matrix, 0), 1})}, 1);
  const Value places = Expand(Positions(matrix, 1), ShapeOf(matrix));
  return Reshape(JoinRuns(Flatten(matrix), Flatten(places)), ShapeOf(matrix, 0, 1));
}

Value Rejoin(const Pieces& pieces, Value joints, Value like) {
  const Value joined = JoinRuns(StringConcat(joints, pieces.texts), RunsOf(pieces).places);
  return WithShape(Reshape(joined, ShapeOf(like)), like.shape());
}

Value Substitute(Value x, const std::vector<std::string>& from, std::vector<std::string> to) {
  const Pieces pieces = StringSplit(Flatten(x), from);
  to.emplace_back();  // For the mark -1.
  return Rejoin(pieces, Gather(Texts(x.module(), std::move(to)), pieces.marks), x);
}

Bytes BytesOf(Value vector) {
  const Pieces pieces = StringSplit(vector, AllBytes());
  const Runs runs = RunsOf(pieces);
  return {pieces.marks, runs.starts + 1, LastItems(runs) - runs.starts};
}

}  // namespace thaw::tf
