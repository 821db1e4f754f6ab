#include "core/tf_parser/run_time_axis.h"

#include "core/base/diagnostic.h"
#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/ir/pending_body.h"

namespace thaw::tf {
namespace {

Values BranchOver(Value axis, std::span<const int> choices,
                  absl::FunctionRef<Values(int axis)> build) {
  if (choices.size() == 1) return build(choices[0]);
  const size_t half = choices.size() / 2;
  return If(
      Less(axis, choices[half]), [&] { return BranchOver(axis, choices.first(half), build); },
      [&] { return BranchOver(axis, choices.subspan(half), build); });
}

}  // namespace

Values OnAxis(Value axis, int rank, absl::FunctionRef<Values(int axis)> build) {
  const Value scalar = Reshape(axis, Ints());
  if (const std::optional<Ints> known = ConstantInts(scalar)) {
    return build(Shape::OfRank(rank).Axis(known->front()));
  }
  std::vector<int> possible;
  for (int choice = 0; choice < rank; ++choice) {
    const PendingBody trial(axis.module());
    try {
      const BuildScope scope(trial.graph());
      build(choice);
      possible.push_back(choice);
    } catch (const Refusal& refusal) {
      if (refusal.diagnostic().code != Code::kShapeMismatch) throw;
    }
  }
  if (possible.empty()) Refuse(Code::kShapeMismatch, "the operands fit no axis");
  const Value wide = Cast(scalar, DType::kInt64);
  return BranchOver(Mod(wide + rank, rank), possible, build);
}

}  // namespace thaw::tf
