#include "core/passes/loop_parts.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/passes/matching.h"

namespace thaw {
namespace {

bool IsIndex(Value value) {
  return (value.dtype() == DType::kInt32 || value.dtype() == DType::kInt64) &&
         value.shape() == Shape::Scalar();
}

}  // namespace

bool Loop::IsCounted() const { return UniformValue(start()) == 1 && UniformValue(go_on()) == 1; }

bool Loop::MakesATrip() const {
  return UniformValue(start()) == 1 && UniformValue(max_trips()) > 0;
}

Value Loop::Count::First(Module& module) const {
  const Value number = Scalar(module, DType::kInt64, static_cast<double>(constant));
  if (!variable) return number;
  const Value wide = Cast(variable, DType::kInt64);
  return constant == 0 ? wide : wide + number;
}

std::optional<Loop::Count> Loop::AsCount(Value value) const {
  // Far below where an int32 wraps, even when a few are added.
  constexpr int64_t kMaxConstant = 1 << 28;
  Count count;
  while (value != trip()) {
    const Node& node = value.node();
    if (!IsIndex(value) || IsOutside(value)) return std::nullopt;
    if (node.Is(op::kCast)) {
      value = node.input(0);
      continue;
    }
    const bool adds = node.Is(op::kAdd);
    if (!adds && !node.Is(op::kSub)) return std::nullopt;
    const int inner = adds && IsOutside(node.input(0)) ? 1 : 0;
    const Value term = node.input(1 - inner);
    const std::optional<double> known = UniformValue(term);
    if (known && std::abs(*known) + std::abs(static_cast<double>(count.constant)) < kMaxConstant) {
      count.constant += static_cast<int64_t>(adds ? *known : -*known);
    } else if (adds && IsOutside(term) && !count.variable) {
      count.variable = term;
    } else {
      return std::nullopt;
    }
    value = node.input(inner);
  }
  return count;
}

Values Loop::WithScan(Value scanned) const {
  Values results = body_.results();
  results.push_back(scanned);
  body_.SetResults(results);
  return node_.module().NewNode(op::kWhile, node_.inputs(), {}, {&body_}).outputs();
}

Values Loop::WithVariable(Value initial, Value next) const {
  Module& module = node_.module();
  const int variable = variable_count();
  body_.AddParameter(Common(initial.type(), module.SeenFrom(node_.graph(), next.type())));
  Values results = body_.results();
  results.insert(results.begin() + variable + 1, next);
  body_.SetResults(results);
  Values inputs = node_.inputs();
  inputs.push_back(initial);
  Values outputs = module.NewNode(op::kWhile, inputs, {}, {&body_}).outputs();
  std::rotate(outputs.begin() + variable, outputs.begin() + variable + 1, outputs.end());
  return outputs;
}

bool IsZeros(Value x) {
  const Node* fill = x.producer(op::kExpand);
  return UniformValue(fill != nullptr ? fill->input(0) : x) == 0;
}

bool SameValue(Value a, Value b) {
  constexpr int kMaxCompared = 32;
  std::vector<std::pair<Value, Value>> pending = {{a, b}};
  for (int compared = 0; !pending.empty(); ++compared) {
    const auto [x, y] = pending.back();
    pending.pop_back();
    if (x == y) continue;
    if (x.dtype() != y.dtype() || compared > kMaxCompared) return false;
    const std::optional<Dims> contents = Contents(x);
    if (contents && contents == Contents(y) && x.shape() == y.shape()) continue;
    const Node& first = x.node();
    const Node& second = y.node();
    if (!IsFormula(first) || !second.Is(first.op()) || x.index() != y.index() ||
        first.input_count() != second.input_count() || first.attrs() != second.attrs()) {
      return false;
    }
    for (int i = 0; i < first.input_count(); ++i) {
      pending.emplace_back(first.input(i), second.input(i));
    }
  }
  return true;
}

}  // namespace thaw
