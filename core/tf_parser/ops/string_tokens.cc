// Ops that split strings into tokens, and join them.
#include <algorithm>

#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/pieces.h"
#include "core/tf_parser/run_time_axis.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// The sparse matrix with a row for each string of x, in which each of `texts` lies in its row.
Values SparseTokens(Value x, Value texts, Value rows) {
  const Value counts = Occurrences(rows, DimOf(x, 0));
  const Value columns = Positions(rows) - Gather(RowSplits(counts), rows);
  return {Stack({rows, columns}, 1), texts, Stack({DimOf(x, 0), Largest(counts)}, 0)};
}

Values KeptTokens(Value x, const Pieces& pieces, Value mask) {
  const Value kept = TruePositions(mask);
  return SparseTokens(x, Gather(pieces.texts, kept), Gather(RunsOf(pieces).owners, kept));
}

// At any of the delimiter's bytes, or without one into bytes. An empty string has no token.
Values SplitV1(OpContext& op) {
  const Value x = op.Input(0, 1);
  const std::string delimiter = ConstText(op, 1, "delimiter");
  if (delimiter.empty()) {
    const Value codes = BytesOf(x).codes;
    return KeptTokens(x, {Gather(Texts(op.module(), AllBytes()), codes), codes},
                      GreaterEqual(codes, 0));
  }
  const Pieces pieces = StringSplit(x, EachByte(delimiter));
  const Value is_dropped = op.Bool("skip_empty", true)
                               ? IsEmptyText(pieces.texts)
                               : Gather(IsEmptyText(x), RunsOf(pieces).owners);
  return KeptTokens(x, pieces, Not(is_dropped));
}

// The first `limit` words and, if there are that many, the rest from its first word on. Unlike
// Python, TensorFlow gives the rest even when it is empty.
Values FirstWordsAndRest(Value x, int64_t limit) {
  const std::vector<std::string> spaces = EachByte(kWhitespace);
  // The added space gives each string an empty last piece.
  const Pieces pieces = StringSplit(StringConcat(x, Text(x.module(), " ")), spaces);
  const Runs runs = RunsOf(pieces);
  const Value is_word = Not(IsEmptyText(pieces.texts));
  const Value words = CountWithin(runs, is_word);
  const Value is_last = Equal(Positions(words), Gather(LastItems(runs), runs.owners));
  const Value begins_token =
      Or(And(is_word, LessEqual(words - 1, limit)), And(is_last, Equal(words, limit)));
  const Value joints = Select(Or(begins_token, is_last), Text(x.module(), ""),
                              Gather(Texts(x.module(), spaces), pieces.marks));
  const Value kept = TruePositions(Or(begins_token, Greater(words, limit)));
  const Value texts = JoinRuns(Gather(StringConcat(joints, pieces.texts), kept),
                               RunsOf(Gather(begins_token, kept)).places);
  return SparseTokens(x, texts, Gather(runs.owners, TruePositions(begins_token)));
}

// At the whole delimiter, or without one into words.
Values SplitV2(OpContext& op) {
  const Value x = op.Input(0, 1);
  const std::string delimiter = ConstText(op, 1, "delimiter");
  const int64_t limit = op.Int("maxsplit", -1);
  if (limit == 0) return SparseTokens(x, x, Positions(x));
  if (!delimiter.empty()) {
    const Pieces pieces = StringSplit(x, {delimiter}, std::max<int64_t>(limit, -1));
    return SparseTokens(x, pieces.texts, RunsOf(pieces).owners);
  }
  if (limit > 0) return FirstWordsAndRest(x, limit);
  const Pieces pieces = StringSplit(x, EachByte(kWhitespace));
  return KeptTokens(x, pieces, Not(IsEmptyText(pieces.texts)));
}

Values JoinInputs(OpContext& op) {
  const Value separator = Text(op.module(), op.String("separator", ""));
  if (op.input_count() == 0) return {Text(op.module(), "")};
  Value joined = op.Input(0);
  for (Value next : op.Inputs(1)) joined = StringConcat(joined, StringConcat(separator, next));
  return {joined};
}

// The axis that is listed first varies fastest.
Value JoinAxes(const OpContext& op, Value x, const Ints& listed) {
  Ints axes;
  for (int64_t axis : listed) {
    op.Require(!Contains(axes, x.shape().Axis(axis)), "names an axis twice");
    axes.insert(axes.begin(), x.shape().Axis(axis));
  }
  if (axes.empty()) return x;
  Ints order;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!Contains(axes, axis)) order.push_back(axis);
  }
  const int64_t kept = std::ssize(order);
  order.insert(order.end(), axes.begin(), axes.end());
  x = Transpose(x, order);
  const Value matrix = Reshape(x, {Volume(ShapeOf(x, 0, kept)), Volume(ShapeOf(x, kept))});
  const Value joined = Reshape(JoinRows(matrix, op.String("separator", "")), ShapeOf(x, 0, kept));
  std::sort(axes.begin(), axes.end());
  return op.Bool("keep_dims", false) ? Unsqueeze(joined, axes) : joined;
}

Values ReduceJoin(OpContext& op) {
  const Value x = op.Input(0);
  const Value axes = op.Input(1);
  if (axes.constant() != nullptr || axes.shape().elements() != 1) {
    return {JoinAxes(op, x, op.ConstInts(1))};
  }
  return OnAxis(axes, x.rank(), [&](int axis) { return Values{JoinAxes(op, x, {axis})}; });
}

// Each row gives a group of n-grams for each width, and a last group for its whole self if it is
// too short for any.
Values NGrams(OpContext& op) {
  Module& module = op.module();
  const Value data = op.Input(0, 1);
  const Value splits = Int64(op.Input(1, 1));
  const Value lengths = RowLengths(splits);
  const int64_t pad_width = op.Int("pad_width");
  const Ints widths = op.IntList("ngram_widths");

  Ints paddings;
  for (int64_t width : widths) {
    op.Require(width > 0, "has a width that is not positive");
    paddings.push_back(pad_width < 0 ? width - 1 : std::min(pad_width, width - 1));
  }
  const Value column = Unsqueeze(lengths, {1});
  // For no data at all, TensorFlow does not even give the padding.
  const Value counts =
      Max(column + op.Vector(paddings) * 2 - op.Vector(widths) + 1, 0) * Min(DimOf(data, 0), 1);
  paddings.push_back(std::max<int64_t>(pad_width, 0));
  const Value is_short = And(Equal(ReduceSum(counts, {1}, true), 0), Greater(column, 0));
  const Value shorts = Int64(is_short) * (op.Bool("preserve_short_sequences", false) ? 1 : 0);
  const Value group_sizes = Concat({counts, shorts}, 1);
  const Value group_widths = Concat({Expand(op.Vector(widths), ShapeOf(counts)),
                                     column + Operand(paddings.back()).Beside(column) * 2},
                                    1);

  const Value group_splits = RowSplits(Flatten(group_sizes));
  const Value groups = RowIds(group_splits);
  const Value starts = Positions(groups) - Gather(group_splits, groups) -
                       Gather(op.Vector(paddings), Mod(groups, std::ssize(paddings)));
  const Value gram_splits = RowSplits(Gather(Flatten(group_widths), groups));
  const Value grams = RowIds(gram_splits);
  const Value places = Positions(grams) - Gather(gram_splits, grams);

  const Value rows = Gather(groups / std::ssize(paddings), grams);
  const Value within = Gather(starts, grams) + places;
  const Value pads =
      Texts(module, {std::string(op.String("left_pad")), std::string(op.String("right_pad"))});
  const Value sources =
      Select(Less(within, 0), -2,
             Select(Less(within, Gather(lengths, rows)), Gather(splits, rows) + within, -1));
  const Value joints =
      Select(Equal(places, 0), Text(module, ""), Text(module, op.String("separator")));
  return {JoinRuns(StringConcat(joints, Gather(Concat({data, pads}, 0), sources)), places),
          Cast(RowSplits(ReduceSum(group_sizes, {1})), op.Input(1).dtype())};
}

constexpr std::string_view kNeedsConcat = "Needs opset 20 or `ai.onnx.contrib`.";

constexpr Translator kTable[] = {
    {.ops = "StringSplit",
     .translate = SplitV1,
     .outputs = "indices values shape",
     .limits = "A constant delimiter. Needs opset 20 or `ai.onnx.contrib`."},
    {.ops = "StringSplitV2",
     .translate = SplitV2,
     .outputs = "indices values shape",
     .limits = "A constant separator. Needs opset 20 or, for whitespace or one byte without "
               "`maxsplit`, `ai.onnx.contrib`."},
    {.ops = "StringJoin", .translate = JoinInputs, .limits = kNeedsConcat},
    {.ops = "ReduceJoin",
     .translate = ReduceJoin,
     .limits = "Several axes must be constant. Needs opset 20 or `ai.onnx.contrib`."},
    {.ops = "StringNGrams",
     .translate = NGrams,
     .outputs = "ngrams ngrams_splits",
     .limits = kNeedsConcat},
};

}  // namespace

Translators StringTokensTranslators() { return kTable; }

}  // namespace thaw::tf
