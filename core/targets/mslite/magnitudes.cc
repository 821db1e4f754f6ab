#include "core/targets/mslite/magnitudes.h"

#include <algorithm>
#include <cmath>

#include "core/ir/ops.h"
#include "core/ir/ops/image.h"
#include "core/ir/ops/lists.h"
#include "core/ir/ops/random.h"
#include "core/ir/ops/strings.h"
#include "core/ir/ops/unique.h"
#include "core/targets/mslite/emitter.h"

namespace thaw::mslite {
namespace {

// A constant up to this counts as a size.
constexpr double kSmallConstant = 0x1p16;
// Stands for the bounds of a size, and lies well clear of the ends of int32.
constexpr double kLargestSize = 0x1p30;
// Arithmetic on int32 indices stays within this. Where it only leads to indices and sizes, which
// must be in range, it is taken to fit.
constexpr double kLargestIndexTerm = 0x1p40;
// Larger constants are judged by their type, unless that is int64.
constexpr int64_t kMaxReadElements = 64;

bool IsAnyOf(const Node& node, std::initializer_list<const OpDef*> ops) {
  return std::ranges::count(ops, &node.op()) > 0;
}

bool IsRefusedAnyway(const Node& node) {
  const auto is_foreign = [](Value x) {
    return x.dtype() == DType::kUnknown || x.dtype() == DType::kString;
  };
  return node.Is(op::kOpaque) || std::ranges::any_of(node.inputs(), is_foreign) ||
         std::ranges::any_of(node.outputs(), is_foreign);
}

// Whether the elements of that operand reach the results as they are.
bool Moves(const Node& node, int operand) {
  if (node.Is(op::kConcat)) return true;
  if (node.Is(op::kSelect)) return operand > 0;
  if (node.Is(op::kPad)) return operand == 0 || operand == 3;
  if (node.Is(op::kScatterNd)) return operand != 1 && node.attrs().String("reduction") == "none";
  if (IsAnyOf(node, {&op::kListSet, &op::kListSetRows})) return operand != 1;
  return operand == 0 &&
         IsAnyOf(node,
                 {&op::kReshape, &op::kSqueeze, &op::kUnsqueeze, &op::kTranspose, &op::kExpand,
                  &op::kSplit, &op::kSlice, &op::kTile, &op::kGather, &op::kGatherElements,
                  &op::kGatherNd, &op::kListGet, &op::kListResize, &op::kListStack, &op::kResize});
}

// Whether that operand gives indices, sizes or counts, which must be in range.
bool IsIndex(const Node& node, int operand) {
  if (IsAnyOf(node, {&op::kNewList, &op::kRandomUniform, &op::kRandomNormal})) return true;
  if (node.Is(op::kWhile)) return operand == 0;
  if (node.Is(op::kNonMaxSuppression)) return operand == 2;
  if (IsAnyOf(node, {&op::kScatterNd, &op::kTopK, &op::kListElementShape})) return operand == 1;
  return operand > 0 && Moves(node, 0) && !Moves(node, operand);
}

bool Compares(const Node& node) {
  return IsAnyOf(node, {&op::kEqual, &op::kLess, &op::kLessEqual});
}

bool PicksExtreme(const Node& node) {
  return IsAnyOf(node, {&op::kMax, &op::kMin, &op::kClip, &op::kRelu, &op::kReduceMax,
                        &op::kReduceMin, &op::kMaxPool});
}

// Whether the low bits of the results follow from the low bits of the operands.
bool Wraps(const Node& node) {
  if (node.Is(op::kScatterNd)) {
    const std::string& reduction = node.attrs().String("reduction");
    return reduction == "add" || reduction == "mul";
  }
  if (node.Is(op::kCast)) {
    return IsInteger(node.output().dtype()) && SizeOf(node.output().dtype()) <= 4;
  }
  return IsAnyOf(node,
                 {&op::kAdd, &op::kSub, &op::kMul, &op::kNeg, &op::kReduceSum, &op::kReduceProd,
                  &op::kCumSum, &op::kMatMul, &op::kConv, &op::kBitAnd, &op::kBitOr, &op::kBitXor});
}

bool GivesSizes(const Node& node, int index) {
  return (node.Is(op::kTopK) && index == 1) ||
         IsAnyOf(node, {&op::kShape, &op::kArgMax, &op::kArgMin, &op::kNonZero,
                        &op::kNonMaxSuppression, &op::kUnique, &op::kLookup, &op::kNewList,
                        &op::kListLength, &op::kListElementShape});
}

// Whether the product is of few sizes, or of those of one tensor.
bool MultipliesShape(const Node& product) {
  constexpr int64_t kMostAxes = 8;
  Value x = product.input(0);
  const Dim count = x.shape().elements() / product.output().shape().elements();
  if (count.is_static() && count.size() <= kMostAxes) return true;
  while (IsAnyOf(x.node(), {&op::kSlice, &op::kCast, &op::kSelect, &op::kMax, &op::kGather})) {
    x = x.node().input(x.node().Is(op::kSelect) ? 1 : 0);
  }
  return x.producer(op::kShape) != nullptr;
}

bool OnlyOrders(const Node& node, int operand) {
  if (node.Is(op::kCast)) return node.output().dtype() == DType::kBool;
  return Compares(node) || PicksExtreme(node) || node.Is(op::kSign) ||
         (node.Is(op::kSlice) && operand > 0);
}

}  // namespace

bool PrefersHeld(const Use& use) {
  constexpr size_t kReach = 32;
  std::vector<Use> reached = {use};
  for (size_t i = 0; i < std::min(reached.size(), kReach); ++i) {
    const auto [user, operand] = reached[i];
    if (OnlyOrders(*user, operand)) return true;
    if (!Moves(*user, operand)) continue;
    for (const Value result : user->outputs()) {
      reached.insert(reached.end(), result.uses().begin(), result.uses().end());
    }
  }
  return false;
}

bool IsAllIndices(Value input) {
  Values reached = {input};
  for (size_t i = 0; i < reached.size(); ++i) {
    for (const auto& [user, operand] : reached[i].uses()) {
      if (user->graph().parent() != nullptr) continue;
      if (operand == 1 && IsAnyOf(*user, {&op::kGather, &op::kGatherNd, &op::kScatterNd})) {
        return true;
      }
      if (operand == 0 && IsAnyOf(*user, {&op::kReshape, &op::kSqueeze, &op::kUnsqueeze})) {
        reached.push_back(user->output());
      }
    }
  }
  return false;
}

void Magnitudes::SetIndices(Value value) { indices_.insert(value.id()); }

void Magnitudes::SetHeld(Value value) { held_.insert(value.id()); }

Magnitudes::Bounds Magnitudes::Size(bool is_carried) {
  return {.low = -kLargestSize, .high = kLargestSize, .is_size = true, .is_carried = is_carried};
}

Magnitudes::Bounds Magnitudes::OfType(DType dtype) {
  if (dtype == DType::kBool) return {.low = 0, .high = 1, .is_size = true};
  if (!IsInteger(dtype) || SizeOf(dtype) > 4) return {};
  const double count = std::exp2(8 * SizeOf(dtype));
  return IsSigned(dtype) ? Bounds{-count / 2, count / 2 - 1} : Bounds{0, count - 1};
}

Magnitudes::Bounds Magnitudes::OfConstant(const Tensor& tensor) {
  if (tensor.size() == 0) return Size();
  const DType dtype = tensor.dtype();
  const bool is_number = IsInteger(dtype) || IsFloat(dtype);
  if (!is_number || (dtype != DType::kInt64 && tensor.size() > kMaxReadElements))
    return OfType(dtype);
  const std::vector<double> values = tensor.Doubles();
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return {};
  const auto [low, high] = std::ranges::minmax(values);
  return {low, high, Remains::kNearestEnd, std::max(-low, high) <= kSmallConstant};
}

Magnitudes::Bounds Magnitudes::Either(const Bounds& a, const Bounds& b) {
  Remains remains = a.Fits() ? b.remains : a.remains;
  if (!b.Keeps(remains)) remains = Remains::kNothing;
  return {std::min(a.low, b.low), std::max(a.high, b.high), remains, a.is_size && b.is_size,
          a.is_carried || b.is_carried};
}

// For Add, Sub and Mul.
Magnitudes::Bounds Magnitudes::Arithmetic(const OpDef& op, const Bounds& a, const Bounds& b) {
  const bool multiplies = &op == &op::kMul;
  const bool is_carried = a.is_carried || b.is_carried;
  // A counter grows by a size at each trip; a product or a sum of counters may grow without end.
  const bool is_counter = !multiplies && !(a.is_carried && b.is_carried);
  if (a.is_size && b.is_size) {
    if (is_carried && !is_counter) return {-kLargestIndexTerm / 2, kLargestIndexTerm / 2};
    return Size(is_carried);
  }
  if (&op == &op::kAdd) return {a.low + b.low, a.high + b.high};
  if (&op == &op::kSub) return {a.low - b.high, a.high - b.low};
  const auto largest = [](const Bounds& x) { return std::max({-x.low, x.high, 1.0}); };
  return {-largest(a) * largest(b), largest(a) * largest(b)};
}

Magnitudes::Bounds Magnitudes::Of(Value value) const {
  const auto known = bounds_.find(value.id());
  return known == bounds_.end() ? OfType(value.dtype()) : known->second;
}

Magnitudes::Bounds Magnitudes::OfCast(const Node& node) const {
  Bounds x = Of(node.input(0));
  const DType to = node.output().dtype();
  if (to == DType::kBool) return OfType(to);
  x.remains = IsFloat(node.input(0).dtype()) ? Remains::kNearestEnd : Remains::kLowBits;
  if (IsInteger(to)) x.low = std::trunc(x.low);
  if (IsInteger(to)) x.high = std::trunc(x.high);
  return x;
}

Magnitudes::Bounds Magnitudes::OfResult(const Node& node, int index) const {
  const Value result = node.output(index);
  if (IsRefusedAnyway(node)) return Size();
  if (node.Is(op::kConstant)) return OfConstant(*result.constant());
  if (held_.contains(result.id())) return {.remains = Remains::kNearestEnd};
  if (GivesSizes(node, index) || indices_.contains(result.id())) return Size();
  if (result.dtype() == DType::kBool || node.Is(kPrimitive) || node.inputs().empty())
    return OfType(result.dtype());
  if (node.Is(op::kCast)) return OfCast(node);
  if (node.Is(op::kIf)) {
    return Either(Of(node.bodies()[0]->results()[index]), Of(node.bodies()[1]->results()[index]));
  }
  if (node.Is(op::kWhile)) {
    const Graph& body = *node.bodies()[0];
    const bool is_carried = index + 2 < node.input_count();
    return Of(is_carried ? body.parameters()[index + 1] : body.results()[index + 1]);
  }

  const Bounds a = Of(node.input(0));
  const Bounds b = node.input_count() > 1 ? Of(node.input(1)) : a;
  // One step from int32 to an index, which must be in range.
  if (IsAnyOf(node, {&op::kAdd, &op::kSub, &op::kNeg, &op::kAbs}) && a.Fits() && b.Fits() &&
      !(a.is_size && b.is_size) && result.dtype() == DType::kInt64 &&
      index_arithmetic_.contains(node.id())) {
    return OfType(DType::kInt32);
  }
  if (IsAnyOf(node, {&op::kAdd, &op::kSub, &op::kMul})) return Arithmetic(node.op(), a, b);
  if (IsAnyOf(node, {&op::kMax, &op::kMin, &op::kClip})) {
    if (node.Is(op::kClip)) {
      const auto clip = [&](double x) {
        return std::max(std::min(x, node.attrs().Float("max")), node.attrs().Float("min"));
      };
      return {clip(a.low), clip(a.high), a.remains, a.is_size, a.is_carried};
    }
    Bounds picked = Either(a, b);
    if (node.Is(op::kMax)) picked.low = std::max(a.low, b.low);
    if (node.Is(op::kMin)) picked.high = std::min(a.high, b.high);
    // What lies between sizes is one.
    picked.is_size |=
        (a.is_size || b.is_size) && std::max(-picked.low, picked.high) <= kLargestSize;
    return picked;
  }
  if (node.Is(op::kSign)) return {.low = -1, .high = 1, .is_size = true};
  if (PicksExtreme(node) || node.Is(op::kTopK)) {
    return node.Is(op::kRelu) ? Either(a, {.low = 0, .high = 0, .is_size = true}) : a;
  }
  if (node.Is(op::kRange)) return Either(a, b);
  if (IsAnyOf(node, {&op::kFloor, &op::kCeil, &op::kRound}) && !a.is_size)
    return {a.low - 1, a.high + 1};
  if (IsAnyOf(node, {&op::kFloor, &op::kCeil, &op::kRound})) return a;
  if (node.Is(op::kMod) && b.is_size) return Size();
  if (IsAnyOf(node, {&op::kNeg, &op::kAbs, &op::kDiv, &op::kMod, &op::kShiftRight})) {
    if (a.is_size && b.is_size) return Size(a.is_carried);
    if (node.Is(op::kDiv) && IsFloat(result.dtype())) return {};
    const double largest = std::max(-a.low, a.high);
    // Only a change of sign takes the lowest int32 out of range.
    const bool keeps_sign = !IsAnyOf(node, {&op::kNeg, &op::kAbs}) && b.low >= 0;
    return keeps_sign ? Bounds{std::min(a.low, 0.0), std::max(a.high, 0.0)}
                      : Bounds{-largest, largest};
  }
  if (IsAnyOf(node, {&op::kBitAnd, &op::kBitOr, &op::kBitXor}) && a.Fits() && b.Fits()) {
    return a.is_size && b.is_size ? Size(a.is_carried || b.is_carried) : OfType(DType::kInt32);
  }
  const bool sums = IsAnyOf(node, {&op::kReduceSum, &op::kCumSum}) ||
                    (node.Is(op::kReduceProd) && MultipliesShape(node));
  if (sums && a.is_size && !a.is_carried) return Size();
  if (node.Is(op::kScatterNd) && !Moves(node, 0)) {
    const std::string& reduction = node.attrs().String("reduction");
    if (reduction == "mul") return {};
    return reduction == "add" && !(a.is_size && Of(node.input(2)).is_size)
               ? Bounds()
               : Either(a, Of(node.input(2)));
  }

  std::optional<Bounds> moved;
  for (int i = 0; i < node.input_count(); ++i) {
    if (Moves(node, i)) moved = moved ? Either(*moved, Of(node.input(i))) : Of(node.input(i));
  }
  if (moved) return *moved;
  return {.remains = Wraps(node) ? Remains::kLowBits : Remains::kNothing};
}

// Widens the bounds of the loop's variables to hold what they start from and become. Tells whether
// any changed.
bool Magnitudes::Carry(const Node& loop) {
  const Graph& body = *loop.bodies()[0];
  bool changed = false;
  for (int i = 1; i + 1 < loop.input_count(); ++i) {
    const Value variable = body.parameters()[i];
    const Bounds before = Of(variable);
    Bounds after = Either(before, Either(Of(loop.input(i + 1)), Of(body.results()[i])));
    if (after.is_size) {
      after = Size(/*is_carried=*/true);
    } else if (after.low != before.low || after.high != before.high || before.is_size) {
      const bool fits = after.Fits() && (before.low > INT32_MIN || before.high < INT32_MAX);
      const Remains remains = after.Fits() ? Remains::kLowBits : after.remains;
      after = fits ? OfType(DType::kInt32) : Bounds{.remains = remains};
    }
    changed |= after != before;
    bounds_[variable.id()] = after;
  }
  return changed;
}

void Magnitudes::FindIndices(const std::vector<Node*>& order) {
  const auto leads_to_indices = [&](const Use& use) {
    return IsIndex(*use.user, use.operand) || index_arithmetic_.contains(use.user->id());
  };
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    const auto is_index = [&](Value x) { return std::ranges::all_of(x.uses(), leads_to_indices); };
    if ((*node)->bodies().empty() && std::ranges::all_of((*node)->outputs(), is_index)) {
      index_arithmetic_.insert((*node)->id());
    }
  }
}

// Whether one item of each group is picked and serves as an index. Then all are in range.
bool Magnitudes::GroupsIndices(const Node& unique) const {
  Value items = unique.input(0);
  if (const Node* reversal = items.producer(op::kSlice)) items = reversal->input(0);
  return std::ranges::any_of(items.uses(), [&](const Use& use) {
    if (!use.user->Is(op::kGather) || !index_arithmetic_.contains(use.user->id())) return false;
    const Value picks = use.user->input(1);
    return (picks.producer(op::kSub) != nullptr ? picks.node().input(1) : picks) ==
           unique.output(0);
  });
}

// Whether the node gives the same results from what is left of that int64 operand.
bool Magnitudes::Suffices(const Node& node, int operand) const {
  const Bounds x = Of(node.input(operand));
  // A primitive converts an input, which is still whole.
  if (x.Fits() || node.Is(op::kShape) || node.Is(kPrimitive) || IsRefusedAnyway(node) ||
      node.Is(op::kListLength) || Moves(node, operand) || (node.Is(op::kWhile) && operand > 0)) {
    return true;
  }
  if (x.remains == Remains::kNothing) return false;
  if (IsIndex(node, operand) || (node.Is(op::kUnique) && GroupsIndices(node))) return true;
  if (x.remains == Remains::kLowBits) {
    const bool is_near = std::max(-x.low, x.high) <= kLargestIndexTerm;
    return Wraps(node) || (is_near && index_arithmetic_.contains(node.id()));
  }
  if (Compares(node)) {
    const Bounds other = Of(node.input(1 - operand));
    return std::max(-other.low, other.high) <= kLargestSize;
  }
  // What was held is out of range as an index, before and after small steps. The difference of two
  // such may be in range.
  if (node.Is(op::kSub) && !Of(node.input(1 - operand)).Fits()) return false;
  return OnlyOrders(node, operand) ||
         (node.input(operand).constant() == nullptr && index_arithmetic_.contains(node.id()) &&
          IsAnyOf(node, {&op::kAdd, &op::kSub, &op::kMul, &op::kCast}));
}

std::vector<const Node*> Magnitudes::NodesThatOverflow(const Module& module) {
  const std::vector<Node*> order = module.main().OrderedWithBodies();
  for (const Node* node : order) {
    if (!node->Is(op::kWhile)) continue;
    const Values& parameters = node->bodies()[0]->parameters();
    for (const Value variable : parameters)
      bounds_[variable.id()] = Size(variable != parameters[0]);
  }
  FindIndices(order);
  for (bool changed = true; changed;) {
    changed = false;
    for (const Node* node : order) {
      if (node->Is(op::kWhile)) changed |= Carry(*node);
      for (const Value result : node->outputs()) {
        Bounds bounds = OfResult(*node, result.index());
        const Bounds of_type = OfType(result.dtype());
        // A narrower type wraps by itself.
        const bool wraps = bounds.low < of_type.low || bounds.high > of_type.high;
        bounds_[result.id()] = wraps ? of_type : bounds;
      }
    }
  }

  std::vector<const Node*> overflowing;
  for (const Node* node : order) {
    for (int i = 0; i < node->input_count(); ++i) {
      if (node->input(i).dtype() == DType::kInt64 && !Suffices(*node, i))
        overflowing.push_back(node);
    }
  }
  for (const Value output : module.main().results()) {
    if (output.dtype() == DType::kInt64 && !Fits(output) && !output.producer(op::kParameter)) {
      overflowing.push_back(&output.node());
    }
  }
  return overflowing;
}

}  // namespace thaw::mslite
