// Non-maximum suppression of boxes.
#include <cfloat>
#include <cmath>

#include "core/ir/formulas.h"
#include "core/ir/ops/image.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// What all single-class forms take.
struct Candidates {
  Value scores;
  Value most;             // int64
  Value score_threshold;  // Of the scores' type.
};

Candidates CandidatesOf(const OpContext& op) {
  const Value scores = op.Input(1, 1);
  return {.scores = scores,
          .most = Cast(op.Input(2, 0), DType::kInt64),
          .score_threshold =
              Cast(op.input_count() > 4 ? op.Input(4, 0) : op.Scalar(DType::kFloat32, -FLT_MAX),
                   scores.dtype())};
}

// What choosing a box does to all of them. Either may be null.
struct Suppression {
  Value removed;
  Value decay;  // Factors for their scores.
};

// Takes the best box that is left until none is. Gives the indices and the decayed scores.
Values ChooseGreedily(const Candidates& candidates,
                      absl::FunctionRef<Suppression(Value chosen)> suppression_by) {
  const Value boxes = Range(0, DimOf(candidates.scores, 0));
  const Value eligible = Greater(candidates.scores, candidates.score_threshold);
  const Values results = While(
      candidates.most, ReduceMax(eligible, {0}), {candidates.scores, eligible},
      [&](Value, const Values& carried) {
        Value scores = carried[0];
        // Decay raises a negative score, which TensorFlow notices only when the box's turn comes.
        const Value priority = Min(scores, candidates.scores);
        const Value chosen = ArgMax(Select(carried[1], priority, -kInfinity), 0);
        const Value score = Gather(scores, chosen);
        const Suppression suppression = suppression_by(chosen);
        Value left = And(carried[1], NotEqual(boxes, chosen));
        if (suppression.removed) left = And(left, Not(suppression.removed));
        if (suppression.decay) {
          scores = scores * suppression.decay;
          left = And(left, Greater(scores, candidates.score_threshold));
        }
        return Trip{
            .go_on = ReduceMax(left, {0}), .carried = {scores, left}, .scanned = {chosen, score}};
      });
  return {results[2], results[3]};
}

// The intersection over union of boxes, computed in float32 and given in their own type.
class Overlaps {
 public:
  explicit Overlaps(Value boxes) : dtype_(boxes.dtype()) {
    const Values corners = Split(Cast(boxes, DType::kFloat32), {2, 2}, 1);
    low_ = Min(corners[0], corners[1]);
    high_ = Max(corners[0], corners[1]);
    areas_ = Area(high_ - low_);
  }

  Value With(Value box) const {
    const Value shared = Area(Relu(Min(high_, Gather(high_, box)) - Max(low_, Gather(low_, box))));
    const Value ratio = shared / (areas_ + Gather(areas_, box) - shared);
    return Cast(Select(Greater(shared, 0), ratio, 0), dtype_);
  }

 private:
  static Value Area(Value sides) { return At(sides, 0, 1) * At(sides, 1, 1); }

  DType dtype_;
  Value low_;
  Value high_;
  Value areas_;
};

Values SuppressHard(const OpContext& op, const Candidates& candidates) {
  const Value boxes = op.Input(0, 2);
  const Value threshold = op.input_count() > 3 ? Cast(op.Input(3, 0), boxes.dtype())
                                               : ScalarLike(boxes, op.Float("iou_threshold", 0.5));
  if (boxes.dtype() != DType::kFloat32) {
    // The overlap is rounded to this type before it is compared.
    const Overlaps overlaps(boxes);
    return ChooseGreedily(candidates, [&](Value chosen) {
      return Suppression{.removed = Greater(overlaps.With(chosen), threshold)};
    });
  }
  const Value rows = NonMaxSuppression(Unsqueeze(boxes, {0}), Unsqueeze(candidates.scores, {0, 1}),
                                       candidates.most, threshold, candidates.score_threshold);
  const Value chosen = At(rows, 2, 1);
  return {chosen, Gather(candidates.scores, chosen)};
}

// Overlapping boxes lose score instead of being removed, whatever the overlap threshold.
Values SuppressSoftly(const OpContext& op, const Candidates& candidates, Value sigma) {
  const Overlaps overlaps(op.Input(0, 2));
  const Value scale = -0.5 / sigma;
  return ChooseGreedily(candidates, [&](Value chosen) {
    const Value overlap = overlaps.With(chosen);
    return Suppression{.decay = Exp(scale * overlap * overlap)};
  });
}

Value PaddedOnRequest(const OpContext& op, const Candidates& candidates, Value chosen) {
  if (!op.Bool("pad_to_max_output_size", false)) return chosen;
  return Reshape(Pad(chosen, {0}, {candidates.most - DimOf(chosen, 0)}, {0}), {candidates.most});
}

Values NonMaxSuppressionV1(OpContext& op) { return {Int32(SuppressHard(op, CandidatesOf(op))[0])}; }

Values NonMaxSuppressionV4(OpContext& op) {
  const Candidates candidates = CandidatesOf(op);
  const Value chosen = Int32(SuppressHard(op, candidates)[0]);
  return {PaddedOnRequest(op, candidates, chosen), Int32(DimOf(chosen, 0))};
}

Values NonMaxSuppressionV5(OpContext& op) {
  const Candidates candidates = CandidatesOf(op);
  const Value sigma = op.Input(5, 0);
  const Values chosen = If(
      Greater(sigma, 0), [&] { return SuppressSoftly(op, candidates, sigma); },
      [&] { return SuppressHard(op, candidates); });
  return {PaddedOnRequest(op, candidates, Int32(chosen[0])),
          PaddedOnRequest(op, candidates, chosen[1]), Int32(DimOf(chosen[0], 0))};
}

Values NonMaxSuppressionWithOverlaps(OpContext& op) {
  const Value removes = Greater(op.Input(0, 2), op.Input(3, 0));
  return {Int32(ChooseGreedily(CandidatesOf(op), [&](Value chosen) {
    return Suppression{.removed = Gather(removes, chosen, 1)};
  })[0])};
}

// [batch, classes * boxes]: the scores that survive within their class, and -inf for the others.
Value SurvivingScores(const OpContext& op, Value boxes, Value most_per_class) {
  Value scores = Transpose(op.Input(1, 3), {0, 2, 1});
  const Value batch = DimOf(scores, 0);
  const Value classes = DimOf(scores, 1);
  const Value count = DimOf(scores, 2);
  if (boxes.dim(2) == 1) {
    boxes = Squeeze(boxes, {2});
  } else {
    // Each class has boxes of its own, and is taken as an image.
    boxes = Expand(Transpose(boxes, {0, 2, 1, 3}), {batch, classes, count, 4});
    boxes = Reshape(boxes, {batch * classes, count, 4});
    scores = Reshape(scores, {batch * classes, 1, count});
  }
  const Value rows =
      NonMaxSuppression(boxes, scores, most_per_class, op.Input(4, 0), op.Input(5, 0));
  return Reshape(ScatterNd(FullLike(scores, -kInfinity), rows, GatherNd(scores, rows)),
                 {batch, classes * count});
}

// [batch, places]: -1 for each of the places that an image's survivors leave empty, then -inf.
// TensorFlow ranks these among the boxes, so that they displace any with a lower score.
Value EmptyPlaces(Value places, Value survivor_counts) {
  const Value is_empty = Less(Range(0, places), places - survivor_counts);
  return Select(is_empty, Scalar(places.module(), DType::kFloat32, -1), -kInfinity);
}

Values CombinedNonMaxSuppression(OpContext& op) {
  const Value boxes = op.Input(0, 4);
  const Value count = DimOf(boxes, 1);
  const Value variants = DimOf(boxes, 2);  // 1, or one for each class.
  const Value most_per_class = Cast(op.Input(2, 0), DType::kInt64);
  Value size = Cast(op.Input(3, 0), DType::kInt64);
  if (op.Bool("pad_per_class", false)) size = Min(size, most_per_class * DimOf(op.Input(1, 3), 2));

  const Value survivors = SurvivingScores(op, boxes, most_per_class);
  const Value survivor_counts =
      ReduceSum(Cast(Greater(survivors, -kInfinity), DType::kInt64), {1}, true);
  Value ranked = survivors;
  if (UniformValue(op.Input(5, 0)).value_or(-kInfinity) < -1) {
    const Value places = Min(most_per_class, count) * DimOf(op.Input(1, 3), 2);
    ranked = Concat({survivors, EmptyPlaces(places, survivor_counts)}, 1);
  }
  const Value shortfall = Max(size - DimOf(ranked, 1), 0);
  const Values best = TopK(Pad(ranked, {0}, {shortfall}, {1}, -kInfinity), {size}, 1);
  const Value is_valid = Less(Range(0, size), survivor_counts);
  const Value is_box = And(is_valid, Less(best[1], DimOf(survivors, 1)));
  const Value classes = best[1] / Max(count, 1);
  const Value box = (best[1] - classes * count) * variants + Mod(classes, variants);
  // An added box of zeros fills the places that are left.
  const Value all_boxes =
      Pad(Reshape(boxes, {DimOf(boxes, 0), count * variants, 4}), {0}, {1}, {1});
  Value chosen = GatherNd(all_boxes, Unsqueeze(Select(is_box, box, count * variants), {2}), 1);
  if (op.Bool("clip_boxes", true)) chosen = Clip(chosen, 0, 1);
  const Value labels =
      Cast(Select(is_box, classes, -Cast(is_valid, DType::kInt64)), DType::kFloat32);
  return {chosen, Select(is_valid, best[0], 0), labels,
          Int32(Min(Squeeze(survivor_counts, {1}), size))};
}

constexpr Translator kTranslators[] = {
    {.ops = "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3",
     .translate = NonMaxSuppressionV1},
    {.ops = "NonMaxSuppressionV4",
     .translate = NonMaxSuppressionV4,
     .outputs = "selected_indices valid_outputs"},
    {.ops = "NonMaxSuppressionV5",
     .translate = NonMaxSuppressionV5,
     .outputs = "selected_indices selected_scores valid_outputs"},
    {.ops = "NonMaxSuppressionWithOverlaps", .translate = NonMaxSuppressionWithOverlaps},
    {.ops = "CombinedNonMaxSuppression",
     .translate = CombinedNonMaxSuppression,
     .outputs = "nmsed_boxes nmsed_scores nmsed_classes valid_detections",
     .limits = "Equal scores go by class and then by box; TensorFlow leaves their order open."},
};

}  // namespace

Translators BoxSuppressionTranslators() { return kTranslators; }

}  // namespace thaw::tf
