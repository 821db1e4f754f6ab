#include "core/targets/mslite/plain_loops.h"

#include <algorithm>

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/passes/loop_parts.h"
#include "core/targets/loop_sizes.h"

namespace thaw::mslite {
namespace {

class PlainLoop {
 public:
  explicit PlainLoop(Node& node)
      : loop_(node),
        module_(node.module()),
        inputs_(node.inputs()),
        results_(loop_.body().results()),
        scanned_(results_.begin() + 1 + loop_.variable_count(), results_.end()),
        is_counted_(loop_.IsCounted() && ConstantInts(loop_.max_trips()) != Ints{kNoTripLimit}) {
    results_.resize(1 + loop_.variable_count());
    const Values outputs = node.outputs();
    for (int i = 0; i < loop_.variable_count(); ++i) types_.push_back(outputs[i].type());
  }

  Values Build() {
    std::vector<Scan> scans;
    for (const Value scanned : scanned_) scans.push_back(PlanScan(scanned));
    CountTrips();
    for (Scan& scan : scans) AddScan(scan);
    loop_.body().SetResults(results_);
    const Values last =
        module_.NewNode(op::kWhile, inputs_, {{"plain", true}}, {&loop_.body()}, types_).outputs();

    Values results(last.begin(), last.begin() + loop_.variable_count());
    const Value trips = last[trip_.index];
    for (const Scan& scan : scans) {
      Value rows = last[scan.rows.index];
      if (!is_counted_ || !loop_.MakesATrip()) rows = SliceAxis(rows, 0, 0, trips);
      const Value shape = scan.last_shape.current ? last[scan.last_shape.index] : scan.first_shape;
      if (scan.last_shape.current) rows = SliceAxis(rows, 1, 0, Elements(shape));
      results.push_back(Cast(Reshape(rows, {trips, shape}), scan.value.dtype()));
    }
    return results;
  }

 private:
  struct Variable {
    Value current;
    // Among the loop's results.
    size_t index = 0;
  };
  struct Scan {
    Value value;
    // With 0 for each size that only a trip can tell.
    Value first_shape;
    bool is_shape_known = true;
    // A matrix with a row for each trip, which is never empty.
    Variable rows;
    // Unless the shape is known.
    Variable last_shape;
  };

  Value Int(int64_t number) const {
    return Constant(module_, Tensor::Vector({number}).Reshaped({}));
  }

  Value Elements(Value shape) const { return ReduceProd(IntsOperand{1, shape}.In(module_), {0}); }

  Variable AddVariable(Value initial, const Shape& shape) {
    inputs_.push_back(initial);
    results_.emplace_back();
    types_.push_back({initial.dtype(), shape});
    return {loop_.body().AddParameter(types_.back()), types_.size() - 1};
  }

  void SetNext(const Variable& variable, Value next) { results_[1 + variable.index] = next; }

  Scan PlanScan(Value scanned) const {
    Scan scan = {scanned};
    Values sizes;
    for (const Dim& dim : scanned.shape().dims()) {
      const Value size = dim.is_static() ? Int(dim.size()) : FindSize(loop_.node(), dim);
      scan.is_shape_known = scan.is_shape_known && size;
      sizes.push_back(size ? size : Int(0));
    }
    scan.first_shape = IntsOperand(sizes).In(module_);
    return scan;
  }

  void CountTrips() {
    const Value limit = loop_.max_trips();
    const bool has_limit = ConstantInts(limit) != Ints{kNoTripLimit};
    inputs_[0] = Int(kNoTripLimit);
    if (!has_limit && scanned_.empty() && loop_.trip().uses().empty()) return;
    const auto both = [](Value a, Value b) { return UniformValue(a) == 1 ? b : And(a, b); };
    if (has_limit) inputs_[1] = both(inputs_[1], Less(0, limit));
    trip_ = AddVariable(Int(0), Shape::Scalar());
    const Value trip = loop_.trip();
    trip.ReplaceUsesWith(trip_.current);
    std::ranges::replace(results_, trip, trip_.current);
    const BuildScope scope(loop_.body());
    const Value next = trip_.current + 1;
    SetNext(trip_, next);
    if (has_limit) results_[0] = both(results_[0], Less(next, limit));
  }

  void AddScan(Scan& scan) {
    const DType dtype = IsFloat(scan.value.dtype()) ? DType::kFloat32 : DType::kInt32;
    const Value first_rows = is_counted_ ? Max(loop_.max_trips(), 1) : Int(1);
    const Value zeros =
        Expand(Scalar(module_, dtype, 0), {first_rows, Max(Elements(scan.first_shape), 1)});
    const bool grows = !is_counted_ || !scan.is_shape_known;
    scan.rows = AddVariable(zeros, grows ? Shape::OfRank(2) : zeros.shape());
    if (!scan.is_shape_known) {
      scan.last_shape = AddVariable(scan.first_shape, scan.first_shape.shape());
    }

    const BuildScope scope(loop_.body());
    const Value trip = trip_.current;
    const Value value = scan.value == loop_.trip() ? trip : scan.value;
    Value rows = scan.rows.current;
    if (grows) {
      // By doubling, since the runtime keeps a buffer of every size that it has needed.
      const Value more_rows = Cast(LessEqual(DimOf(rows, 0), trip), DType::kInt64) * trip;
      rows = Pad(rows, {0, 0}, {more_rows, Max(SizeOf(value) - DimOf(rows, 1), 0)}, {0, 1});
    }
    SetNext(scan.rows,
            ScatterNd(rows, Reshape(trip, {1, 1}), Reshape(Cast(value, dtype), {1, -1}), "add"));
    if (!scan.is_shape_known) SetNext(scan.last_shape, ShapeOf(value));
  }

  const Loop loop_;
  Module& module_;
  Values inputs_;
  Values results_;
  const Values scanned_;
  const bool is_counted_;
  Types types_;
  Variable trip_;
};

}  // namespace

bool IsPlainLoop(const Node& loop) { return loop.attrs().Bool("plain"); }

Values AsPlainLoop(Node& loop) { return PlainLoop(loop).Build(); }

}  // namespace thaw::mslite
