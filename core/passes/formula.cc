#include "core/passes/formula.h"

#include <algorithm>
#include <cmath>

#include "core/ir/ops.h"

namespace thaw {
namespace {

// The nodes that one reading takes apart at most.
constexpr int kReach = 12;

// The value of a constant of one element.
std::optional<double> NumberOf(Value value) {
  return value.shape().elements() == 1 ? UniformValue(value) : std::nullopt;
}

void AddFactor(std::vector<Term::Factor>& factors, Term::Factor added) {
  for (Term::Factor& factor : factors) {
    if (factor.value != added.value) continue;
    factor.power += added.power;
    return;
  }
  factors.push_back(added);
}

std::optional<Cubic> Multiplied(const std::optional<Cubic>& a, const std::optional<Cubic>& b) {
  if (!a || !b) return std::nullopt;
  Cubic product = {};
  for (size_t i = 0; i < product.size(); ++i) {
    for (size_t k = 0; k < product.size(); ++k) {
      if ((*a)[i] == 0 || (*b)[k] == 0) continue;
      if (i + k >= product.size()) return std::nullopt;
      product[i + k] += (*a)[i] * (*b)[k];
    }
  }
  return product;
}

std::optional<Cubic> ReadCubic(Value value, Value x, int& reach) {
  if (value == x) return Cubic{0, 1};
  if (const std::optional<double> number = NumberOf(value)) return Cubic{*number};
  const Node& node = value.node();
  if (--reach < 0 || node.op().axes != AxisUse::kElementwise) return std::nullopt;
  std::optional<Cubic> a = ReadCubic(node.input(0), x, reach);
  if (node.Is(op::kNeg)) return Multiplied(a, Cubic{-1});
  if (!a || node.input_count() != 2) return std::nullopt;
  const std::optional<Cubic> b = ReadCubic(node.input(1), x, reach);
  const std::optional<double> number = NumberOf(node.input(1));
  if (node.Is(op::kMul)) return Multiplied(a, b);
  if (node.Is(op::kDiv) && number) return Multiplied(a, Cubic{1 / *number});
  if (node.Is(op::kPow) && number == 2) return Multiplied(a, a);
  if (node.Is(op::kPow) && number == 3) return Multiplied(Multiplied(a, a), a);
  if (!b || (!node.Is(op::kAdd) && !node.Is(op::kSub))) return std::nullopt;
  for (size_t i = 0; i < a->size(); ++i) (*a)[i] += node.Is(op::kAdd) ? (*b)[i] : -(*b)[i];
  return a;
}

}  // namespace

double Term::PowerOf(Value value) const {
  for (const Factor& factor : factors) {
    if (factor.value == value) return factor.power;
  }
  return 0;
}

bool Term::Is(std::initializer_list<Factor> wanted) const {
  return factors.size() == wanted.size() &&
         std::all_of(wanted.begin(), wanted.end(),
                     [&](const Factor& factor) { return PowerOf(factor.value) == factor.power; });
}

Value Term::Scale(Value like) const {
  Value scale = ScalarLike(like, coefficient);
  for (const Factor& factor : constants) {
    scale = scale * (factor.power == 1 ? factor.value : Pow(factor.value, factor.power));
  }
  return scale;
}

Term AsTerm(Value value, Value whole) {
  Term term;
  std::vector<Term::Factor> open = {{value, 1}};
  for (int reach = kReach; !open.empty();) {
    const auto [part, power] = open.back();
    open.pop_back();
    const Node& node = part.node();
    // Under a root, a product need not equal the product of the roots.
    const bool may_open = part != whole && reach-- > 0 && power == std::round(power);
    const std::optional<double> exponent =
        node.Is(op::kPow) ? NumberOf(node.input(1)) : std::nullopt;
    if (const std::optional<double> number = NumberOf(part)) {
      term.coefficient *= std::pow(*number, power);
    } else if (part.constant() != nullptr) {
      AddFactor(term.constants, {part, power});
    } else if (may_open && (node.Is(op::kMul) || node.Is(op::kDiv))) {
      open.push_back({node.input(1), node.Is(op::kMul) ? power : -power});
      open.push_back({node.input(0), power});
    } else if (may_open && node.Is(op::kNeg)) {
      term.coefficient *= std::pow(-1, power);
      open.push_back({node.input(0), power});
    } else if (may_open && (node.Is(op::kSqrt) || exponent)) {
      open.push_back({node.input(0), power * exponent.value_or(0.5)});
    } else {
      AddFactor(term.factors, {part, power});
    }
  }
  return term;
}

std::vector<Term> AsSum(Value value, Value whole) {
  std::vector<Term> terms;
  std::vector<std::pair<Value, double>> open = {{value, 1}};
  for (int reach = kReach; !open.empty();) {
    const auto [part, sign] = open.back();
    open.pop_back();
    const Node& node = part.node();
    if (part != whole && reach-- > 0 && (node.Is(op::kAdd) || node.Is(op::kSub))) {
      open.emplace_back(node.input(1), node.Is(op::kAdd) ? sign : -sign);
      open.emplace_back(node.input(0), sign);
    } else {
      terms.push_back(AsTerm(part, whole));
      terms.back().coefficient *= sign;
    }
  }
  return terms;
}

std::optional<Cubic> AsCubic(Value value, Value x) {
  int reach = kReach;
  return ReadCubic(value, x, reach);
}

Value BehindAffine(Value value) {
  for (int reach = kReach; reach > 0; --reach) {
    const Node& node = value.node();
    const bool is_affine = node.Is(op::kAdd) || node.Is(op::kSub) || node.Is(op::kMul);
    if (node.Is(op::kNeg) || ((is_affine || node.Is(op::kDiv)) && NumberOf(node.input(1)))) {
      value = node.input(0);
    } else if (is_affine && NumberOf(node.input(0))) {
      value = node.input(1);
    } else {
      break;
    }
  }
  return value;
}

bool IsNear(double a, double b) { return std::abs(a - b) <= 1e-6 * std::abs(b); }

bool IsNear(const std::optional<Cubic>& a, const Cubic& b) {
  return a && std::equal(a->begin(), a->end(), b.begin(),
                         [](double x, double y) { return IsNear(x, y); });
}

}  // namespace thaw
