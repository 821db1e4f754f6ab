#include "core/ir/ops/strings.h"

#include <algorithm>
#include <unordered_set>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/ir/ops/control.h"
#include "core/ir/ops/elementwise.h"
#include "core/ir/ops/movement.h"
#include "core/ir/ops/reduction.h"
#include "core/ir/ops/shaping.h"
#include "core/targets/onnx/emitter.h"
#include "core/targets/onnx/string_bytes.h"

namespace thaw::onnx {
namespace {

using Strings = std::vector<std::string>;

// The opset that brought StringConcat, StringSplit and RegexFullMatch.
constexpr int kStringOpset = 20;
// The version of ai.onnx.ml from which LabelEncoder maps any keys to any values.
constexpr int kLabelEncoderVersion = 2;

Type OfRank(DType dtype, int rank) { return {.dtype = dtype, .shape = Shape::OfRank(rank)}; }

// Whether the user's opset is too early for the standard op, and the contrib domain stands in.
bool UsesContrib(const Emitter& onnx, std::string_view op) {
  if (onnx.CanReach(kStringOpset)) {
    onnx.RequireOpset(kStringOpset, op);
    return false;
  }
  if (onnx.Allows(kContribDomain)) return true;
  Refuse(Code::kUnsupportedByTarget, Cat(op, " needs opset ", kStringOpset),
         Cat("leave --opset out, or pass --extra-domain ", kContribDomain,
             " if the runtime has onnxruntime-extensions"));
}

// LabelEncoder's keys must be distinct. Leaves the last of each, and gives where they stood.
template <typename Key>
Ints KeepLast(std::vector<Key>& keys) {
  std::unordered_set<Key> seen(keys.size());
  Ints positions;
  for (int64_t i = std::ssize(keys) - 1; i >= 0; --i) {
    if (seen.insert(keys[i]).second) positions.push_back(i);
  }
  std::reverse(positions.begin(), positions.end());
  keys = Permuted(keys, positions);
  return positions;
}

template <typename Key>
Values EncodeLabels(const Node& node, Emitter& onnx, std::string_view name, std::vector<Key> keys) {
  const Ints positions = KeepLast(keys);
  return onnx.EmitIn(kMlDomain, kLabelEncoderVersion, "LabelEncoder", {node.input(0)},
                     {{name, keys}, {"values_int64s", positions}, {"default_int64", -1}},
                     onnx.result_types());
}

Values LowerLookup(const Node& node, Emitter& onnx) {
  const Tensor* keys = node.input(1).constant();
  if (keys == nullptr) return node.op().decompose(node);
  if (keys->size() == 0) {
    return {Expand(Scalar(node.module(), DType::kInt64, -1), ShapeOf(node.input(0)))};
  }
  return keys->dtype() == DType::kString
             ? EncodeLabels(node, onnx, "keys_strings", keys->Strings())
             : EncodeLabels(node, onnx, "keys_int64s", keys->Integers());
}

Values LowerConcat(const Node& node, Emitter& onnx) {
  if (!UsesContrib(onnx, "StringConcat")) return onnx.As("StringConcat", node.inputs());
  const Value a = Expand(node.input(0), ShapeOf(node.input(1)));
  return onnx.EmitIn(kContribDomain, 1, "StringConcat", {a, Expand(node.input(1), ShapeOf(a))}, {},
                     onnx.result_types());
}

// ONNX's StringSplit takes one delimiter and pads its result, so each delimiter is a round of
// cutting and packing. Some string must not be empty.
Pieces CutOnce(Emitter& onnx, const Pieces& pieces, const std::string& delimiter, int64_t mark,
               int64_t max_splits) {
  Attributes attributes = {{"delimiter", std::string_view(delimiter)}};
  if (max_splits > 0) attributes = attributes.With({"maxsplit", max_splits});
  const Values padded = onnx.EmitAll("StringSplit", {pieces.texts}, attributes,
                                     {OfRank(DType::kString, 2), OfRank(DType::kInt64, 1)});
  // An empty string has a count of 0, and its one piece is the padding.
  const Value places = Range(0, DimOf(padded[0], 1));
  const Value is_first = Equal(places, 0);
  const Value kept = Reshape(Or(is_first, Less(places, Unsqueeze(padded[1], {1}))), {-1});
  const Value marks = Select(is_first, Unsqueeze(pieces.marks, {1}), mark);
  return {.texts = onnx.Emit("Compress", {padded[0], kept}, {}, OfRank(DType::kString, 1)),
          .marks = onnx.Emit("Compress", {marks, kept}, {}, OfRank(DType::kInt64, 1))};
}

Values CutAtEach(const Node& node, Emitter& onnx, Pieces pieces) {
  const Strings& delimiters = node.attrs().StringList("delimiters");
  // One more string, which stays whole until the last round, and then gives two pieces.
  pieces.texts = Concat({pieces.texts, Texts(node.module(), {delimiters.back()})}, 0);
  pieces.marks = Concat({pieces.marks, onnx.Vector({-1})}, 0);
  for (int64_t mark = 0; mark < std::ssize(delimiters); ++mark) {
    pieces = CutOnce(onnx, pieces, delimiters[mark], mark, node.attrs().Int("max_splits"));
  }
  return {SliceAxis(pieces.texts, 0, 0, -2), SliceAxis(pieces.marks, 0, 0, -2)};
}

// The coordinates and the texts of the pieces. An empty `delimiter` cuts into bytes.
Values ContribSplit(Emitter& onnx, Value x, Value delimiter) {
  return onnx.EmitIn(
      kContribDomain, 1, "StringSplit", {x, delimiter, Scalar(x.module(), DType::kBool, 0)}, {},
      {OfRank(DType::kInt64, 2), OfRank(DType::kString, 1), OfRank(DType::kInt64, 1)});
}

// As MarksOfEveryByte.
Value MarksOfEveryByteInContrib(Emitter& onnx, Value x, Strings delimiters) {
  Module& module = x.module();
  std::replace(delimiters.begin(), delimiters.end(), std::string(1, 0), std::string());
  const Values sparse = ContribSplit(onnx, x, Text(module, ""));
  const Value bytes = Lookup(sparse[1], Texts(module, std::move(delimiters)));
  const Value places = Range(0, DimOf(bytes, 0)) + At(sparse[0], 0, 1) + 1;
  const Value unmarked = Expand(onnx.Vector({-1}), ShapeOf(x) + ShapeOf(bytes));
  return ScatterNd(unmarked, Unsqueeze(places, {1}), bytes);
}

// The contrib op gives nothing for an empty string, so each gets a last delimiter, whose piece
// goes.
Pieces CutOnceInContrib(Emitter& onnx, const Pieces& pieces, const std::string& byte,
                        int64_t mark) {
  const Value delimiter = Text(pieces.texts.module(), byte);
  const Values sparse = ContribSplit(onnx, StringConcat(pieces.texts, delimiter), delimiter);
  const Value is_first = Equal(At(sparse[0], 1, 1), 0);
  const Value kept = Flatten(NonZero(Not(SliceAxis(is_first, 0, 1, kToEnd))));
  const Value marks = Select(is_first, Gather(pieces.marks, At(sparse[0], 0, 1)), mark);
  return {.texts = Gather(sparse[1], kept), .marks = Gather(marks, kept)};
}

Values LowerSplit(const Node& node, Emitter& onnx) {
  const Strings& delimiters = node.attrs().StringList("delimiters");
  const int64_t count = std::ssize(delimiters);
  const Value x = node.input(0);
  if (count > UINT8_MAX) {
    // Every byte is a delimiter, so all pieces are empty.
    const Value marks = UsesContrib(onnx, "StringSplit")
                            ? MarksOfEveryByteInContrib(onnx, x, delimiters)
                            : MarksOfEveryByte(onnx, x, delimiters);
    return {Expand(Text(x.module(), ""), ShapeOf(marks)), marks};
  }
  Pieces pieces = {x, Expand(onnx.Vector({-1}), ShapeOf(x))};

  // The contrib op cuts at every occurrence of a byte, and its strings end at a zero byte.
  const bool fits_contrib =
      delimiters[0].size() == 1 && node.attrs().Int("max_splits") < 0 &&
      std::count(delimiters.begin(), delimiters.end(), std::string(1, 0)) == 0;
  if (!fits_contrib) onnx.RequireOpset(kStringOpset, "StringSplit");
  if (UsesContrib(onnx, "StringSplit")) {
    for (int64_t mark = 0; mark < count; ++mark) {
      pieces = CutOnceInContrib(onnx, pieces, delimiters[mark], mark);
    }
    return {pieces.texts, pieces.marks};
  }
  return CutAtEach(node, onnx, pieces);
}

Values LowerCast(const Node& node, Emitter& onnx) {
  Value x = node.input(0);
  // ONNX Runtime would take the narrowest types for characters.
  if (SizeOf(x.dtype()) == 1) x = Cast(x, DType::kInt32);
  return onnx.As("Cast", {x}, {{"to", node.attrs().ElementType("to")}});
}

Values LowerMatch(const Node& node, Emitter& onnx) {
  const std::string& pattern = node.attrs().String("pattern");
  const Value x = node.input(0);
  if (!UsesContrib(onnx, "RegexFullMatch")) {
    return onnx.As("RegexFullMatch", {x}, {{"pattern", std::string_view(pattern)}});
  }
  // A match leaves nothing; but so does an empty string, which is judged here and now.
  const Value erased = IsEmptyText(RegexReplace(x, Cat("\\A(?:", pattern, ")\\z"), "", false));
  return {And(erased, Or(Not(IsEmptyText(x)), RegexMatch(Text(node.module(), ""), pattern)))};
}

Values LowerReplace(const Node& node, Emitter& onnx) {
  const Attributes& attrs = node.attrs();
  // The contrib op refuses an empty pattern.
  const std::string pattern = attrs.String("pattern").empty() ? "(?:)" : attrs.String("pattern");
  return onnx.EmitIn(kContribDomain, 1, "StringRegexReplace",
                     {node.input(0), Texts(node.module(), {pattern}),
                      Texts(node.module(), {attrs.String("rewrite")})},
                     {{"global_replace", attrs.Bool("global")}}, onnx.result_types());
}

constexpr Lowering kTable[] = {
    {.op = &op::kLookup, .lower = LowerLookup},
    {.op = &op::kStringConcat, .lower = LowerConcat},
    {.op = &op::kStringSplit, .lower = LowerSplit},
    {.op = &op::kStringCast, .lower = LowerCast},
    {.op = &op::kRegexMatch, .lower = LowerMatch},
    {.op = &op::kRegexReplace, .lower = LowerReplace},
};

}  // namespace

Lowerings StringsLowerings() { return kTable; }

}  // namespace thaw::onnx
