// Connectionist temporal classification. Logits are [time, batch, classes], and probabilities are
// kept as logarithms.
#include <cmath>

#include "core/base/text.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

constexpr double kImpossible = -HUGE_VAL;

Value SequenceLengths(const OpContext& op) { return Int64(op.Input(op.input_count() - 1, 1)); }

// log(exp(a) + exp(b))
Value LogAdd(Value a, Value b) {
  const Value high = Max(a, b);
  return Select(Greater(high, kImpossible), high + Softplus(Min(a, b) - high), high);
}

// Moves the elements `count` places along the last axis.
Value Delayed(Value x, int64_t count, const Operand& fill) {
  return SliceAxis(Pad(x, {count}, {0}, {-1}, fill), -1, 0, -count);
}

// The indices, values and shape of a sparse matrix with the wanted labels of each row.
Values Decoded(Value labels, Value wanted, bool merge_repeated) {
  if (merge_repeated) wanted = And(wanted, NotEqual(labels, Delayed(labels, 1, -1)));
  const Value places = Transpose(NonZero(wanted), {1, 0});
  const Value columns = CumSum(Int64(wanted), 1, true);
  return {Stack({At(places, 0, 1), GatherNd(columns, places)}, 1), GatherNd(labels, places),
          Stack({DimOf(labels, 0), Largest(ReduceSum(Int64(wanted), {1}))}, 0)};
}

Values CtcGreedyDecoder(OpContext& op) {
  const Value logits = op.Input(0, 3);
  const int64_t blank_index = op.Int("blank_index", -1);
  const Value blank =
      blank_index < 0 ? DimOf(logits, 2) + blank_index : op.Scalar(DType::kInt64, blank_index);
  const Value live = Less(Range(0, DimOf(logits, 0)), Unsqueeze(SequenceLengths(op), {1}));
  const Value labels = Transpose(ArgMax(logits, 2), {1, 0});
  Values outputs =
      Decoded(labels, And(live, NotEqual(labels, blank)), op.Bool("merge_repeated", false));
  const Value best = Transpose(ReduceMax(logits, {2}), {1, 0});
  outputs.push_back(-ReduceSum(Select(live, best, 0), {1}, true));
  return outputs;
}

// The most probable prefixes, best first. Each member is [batch, width]; a place that is empty has
// an impossible total.
struct Beam {
  Value paths;  // With a further axis of steps: the labels, and then -1.
  Value lengths;
  Value last_labels;      // -1 for the empty prefix.
  Value ending_in_blank;  // The probability of the alignments that do,
  Value total;            // and of all.
  Value ending_in_label;

  static Beam From(const Values& v) { return {v[0], v[1], v[2], v[3], v[4], v[5]}; }
  Values All() const {
    return {paths, lengths, last_labels, ending_in_blank, total, ending_in_label};
  }
};

// `paths` with `labels` at the given positions.
Value WithLabelAt(Value paths, Value positions, const Operand& labels) {
  return Select(Equal(Range(0, DimOf(paths, 2)), Unsqueeze(positions, {2})), labels, paths);
}

// [batch, child, parent]: whether one prefix of the beam is another with one more label.
Value Parentage(const Beam& beam) {
  // Two rows are equal when their distance is 0, which float64 gives exactly.
  const Value whole = Cast(beam.paths, DType::kFloat64);
  const Value stems = WithLabelAt(whole, beam.lengths - 1, -1);
  const Value norms =
      ReduceSum(stems * stems, {2}, true) + Unsqueeze(ReduceSum(whole * whole, {2}), {1});
  const Value filled = Greater(beam.total, kImpossible);
  const Value can_be_child = And(filled, Greater(beam.lengths, 0));
  return And(Equal(norms, MatMul(stems, whole, false, true) * 2),
             And(Unsqueeze(can_be_child, {2}), Unsqueeze(filled, {1})));
}

// TensorFlow extends the prefixes in turn, evicting as it goes, and does not extend one that it has
// evicted by the time its parent's turn reaches it. This finds those.
// `kept` is each prefix's new total, `grown` [batch, width, labels] that of its extensions, and
// `slots` the place of each prefix among all extensions.
Value ForgottenPrefixes(Value kept, Value grown, Value has_parent, Value parents, Value slots) {
  const Value width = DimOf(grown, 1);
  const Value order = Reshape(Range(0, width * DimOf(grown, 2)), ShapeOf(grown, 1));
  const auto count = [](Value holds, int axis) {
    return ReduceSum(Cast(holds, DType::kFloat32), {axis});
  };
  const Value better_prefixes = count(Greater(Unsqueeze(kept, {1}), Unsqueeze(kept, {2})), 2);
  const Value better_extensions = count(And(Greater(Unsqueeze(grown, {1}), Unsqueeze(kept, {2, 3})),
                                            Less(order, Unsqueeze(slots, {2, 3}))),
                                        3);
  const Value at_risk = And(has_parent, Less(parents, Range(0, width)));
  // Each answer depends on earlier ones alone, so repeating settles them all.
  return While(width, Value(), {FullLike(has_parent, 0)}, [&](Value, const Values& carried) {
    const Value forgotten = carried[0];
    const Value rivals =
        better_prefixes + ReduceSum(Select(Unsqueeze(forgotten, {1}), 0, better_extensions), {2});
    const Value next = And(And(at_risk, Not(GatherElements(forgotten, parents, 1))),
                           GreaterEqual(rivals, Cast(width, DType::kFloat32)));
    return Trip{.go_on = ReduceMax(NotEqual(next, forgotten), {0, 1}), .carried = {next}};
  })[0];
}

// `step` is [batch, classes], and its last class the blank.
Beam Advance(const Beam& beam, Value step) {
  const Value width = DimOf(beam.total, 1);
  const Value label_count = DimOf(step, 1) - 1;
  const auto flat = [&](Value x) { return Reshape(x, {DimOf(x, 0), width * label_count}); };
  // A label repeats only across a blank.
  const Value repeats = Equal(Range(0, label_count), Unsqueeze(beam.last_labels, {2}));
  Value grown = Select(repeats, Unsqueeze(beam.ending_in_blank, {2}), Unsqueeze(beam.total, {2})) +
                Unsqueeze(SliceAxis(step, 1, 0, -1), {1});

  // An extension that is in the beam already adds to that prefix.
  const Value parentage = Cast(Parentage(beam), DType::kFloat32);
  const Value has_parent = Greater(ReduceMax(parentage, {2}), 0);
  const Value parents = ArgMax(parentage, 2);
  const Value last_labels = Max(beam.last_labels, 0);
  const Value slots = parents * label_count + last_labels;
  const Value ending_in_label =
      LogAdd(beam.ending_in_label + GatherElements(step, last_labels, 1),
             Select(has_parent, GatherElements(flat(grown), slots, 1), kImpossible));
  const Value ending_in_blank = beam.total + SliceAxis(step, 1, -1, kToEnd);
  const Value kept = LogAdd(ending_in_label, ending_in_blank);
  grown = Select(Greater(MatMul(parentage, Cast(repeats, DType::kFloat32), true), 0), kImpossible,
                 grown);
  const Value forgotten = ForgottenPrefixes(kept, grown, has_parent, parents, slots);
  grown = Select(Unsqueeze(forgotten, {2}), kImpossible, grown);

  const Values best = TopK(Concat({kept, flat(grown)}, 1), {width}, 1);
  const Value is_new = GreaterEqual(best[1], width);
  const Value slot = best[1] - width;
  const Value sources = Select(is_new, slot / label_count, best[1]);
  const auto inherited = [&](Value x) { return GatherElements(x, sources, 1); };
  const Value labels = Select(is_new, Mod(slot, label_count), inherited(beam.last_labels));
  const Value lengths = inherited(beam.lengths) + Int64(is_new);
  return {.paths = WithLabelAt(GatherNd(beam.paths, Unsqueeze(sources, {2}), 1), lengths - 1,
                               Unsqueeze(labels, {2})),
          .lengths = lengths,
          .last_labels = labels,
          .ending_in_blank = Select(is_new, kImpossible, inherited(ending_in_blank)),
          .total = best[0],
          .ending_in_label = Select(is_new, best[0], inherited(ending_in_label))};
}

Values CtcBeamSearchDecoder(OpContext& op) {
  constexpr int64_t kMaxWidth = 4096;
  const int64_t width = op.Int("beam_width");
  const int64_t path_count = op.Int("top_paths");
  op.Require(path_count >= 1 && path_count <= width && width <= kMaxWidth,
             Cat("asks for ", path_count, " paths from a beam of ", width));
  const Value steps = LogSoftmax(op.Input(0, 3), 2);
  const Value lengths = SequenceLengths(op);
  const Value batch = DimOf(steps, 1);
  const Value none = op.Scalar(DType::kInt64, -1);
  const Value start =
      Pad(Expand(ScalarLike(steps, 0), {batch, 1}), {0}, {width - 1}, {1}, kImpossible);
  const Beam first = {.paths = Expand(none, {batch, width, DimOf(steps, 0)}),
                      .lengths = Expand(none + 1, {batch, width}),
                      .last_labels = Expand(none, {batch, width}),
                      .ending_in_blank = start,
                      .total = start,
                      .ending_in_label = FullLike(start, kImpossible)};
  const Beam last = Beam::From(
      While(Largest(lengths), Value(), first.All(), [&](Value time, const Values& carried) {
        Values next = Advance(Beam::From(carried), Gather(steps, time)).All();
        for (size_t i = 0; i < next.size(); ++i) {
          next[i] =
              Select(Unsqueeze(Less(time, lengths), Iota(1, next[i].rank())), next[i], carried[i]);
        }
        return Trip{.carried = next};
      }));

  Values outputs(3 * path_count);
  for (int64_t path = 0; path < path_count; ++path) {
    const Value labels = At(last.paths, path, 1);
    const Values sparse = Decoded(labels, GreaterEqual(labels, 0), op.Bool("merge_repeated", true));
    for (int part = 0; part < 3; ++part) outputs[part * path_count + path] = sparse[part];
  }
  outputs.push_back(SliceAxis(last.total, 1, 0, path_count));
  return outputs;
}

// How many of the sparse labels of each row of the batch are `counted`.
Value CountByRow(Value rows, Value counted, Value batch) {
  return ScatterNd(Expand(ScalarLike(rows, 0), {batch}), Unsqueeze(rows, {1}), Int64(counted),
                   "add");
}

// The forward algorithm over each row's labels, with a blank before, between and after them.
Values CtcLoss(OpContext& op) {
  const Value steps = LogSoftmax(op.Input(0, 3), 2);
  const Value batch = DimOf(steps, 1);
  const Value blank = DimOf(steps, 2) - 1;
  const Value lengths = SequenceLengths(op);
  const Value rows = At(op.Input(1, 2), 0, 1);
  const Value values = Int64(op.Input(2, 1));

  // Labels past the last class pad a row.
  Value wanted = Less(values, blank);
  if (op.Bool("preprocess_collapse_repeated", false)) {
    wanted = And(
        wanted, Or(NotEqual(values, Delayed(values, 1, -1)), NotEqual(rows, Delayed(rows, 1, -1))));
  }
  const Value counts = CountByRow(rows, wanted, batch);
  const Value columns = CumSum(Int64(wanted), 0, true) - Gather(CumSum(counts, 0, true), rows);
  const Value chosen = At(NonZero(wanted), 0);
  const Value states =
      ScatterNd(Expand(blank, {batch, Largest(counts) * 2 + 1}),
                Gather(Stack({rows, columns * 2 + 1}, 1), chosen), Gather(values, chosen));

  const bool merges = op.Bool("ctc_merge_repeated", true);
  const Value is_blank = Equal(states, blank);
  const Value may_skip = merges ? NotEqual(states, Delayed(states, 2, blank)) : Not(is_blank);
  const Value start =
      Pad(Expand(ScalarLike(steps, 0), {batch, 1}), {0}, {DimOf(states, 1) - 1}, {1}, kImpossible);
  const Value ends =
      While(Largest(lengths), Value(), {start}, [&](Value time, const Values& carried) {
        const Value old = carried[0];
        const Value stayed = merges ? old : Select(is_blank, old, kImpossible);
        const Value moved = LogAdd(Delayed(old, 1, kImpossible),
                                   Select(may_skip, Delayed(old, 2, kImpossible), kImpossible));
        const Value next = LogAdd(stayed, moved) + GatherElements(Gather(steps, time), states, 1);
        return Trip{.carried = {Select(Unsqueeze(Less(time, lengths), {1}), next, old)}};
      })[0];
  const Value finished = LogAdd(ends, Delayed(ends, 1, kImpossible));
  const Value loss = -Squeeze(GatherElements(finished, Unsqueeze(counts * 2, {1}), 1), {1});

  Value skipped = Equal(lengths, 0);
  if (op.Bool("ignore_longer_outputs_than_inputs", false)) {
    skipped = Or(skipped, Greater(CountByRow(rows, FullLike(wanted, 1), batch), lengths));
  }
  return {Select(skipped, 0, loss)};
}

constexpr Translator kTranslators[] = {
    {.ops = "CTCGreedyDecoder",
     .translate = CtcGreedyDecoder,
     .outputs = "decoded_indices decoded_values decoded_shape log_probability"},
    {.ops = "CTCBeamSearchDecoder",
     .translate = CtcBeamSearchDecoder,
     .outputs = "decoded_indices*top_paths decoded_values*top_paths decoded_shape*top_paths "
                "log_probability",
     .limits = "The beam is at most 4096 wide. Equally probable paths may come in another order."},
    {.ops = "CTCLoss",
     .translate = CtcLoss,
     .outputs = "loss gradient",
     .limits = "The output 'gradient', which serves training alone, is refused."},
};

}  // namespace

Translators CtcTranslators() { return kTranslators; }

}  // namespace thaw::tf
