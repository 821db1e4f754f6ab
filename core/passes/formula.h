// Arithmetic read as a formula, so that a rule finds a layer however it was spelt.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/ir/graph.h"

namespace thaw {

// A product, with nested Mul, Div, Neg, Sqrt and simple powers taken apart.
struct Term {
  struct Factor {
    Value value;
    double power;
  };

  double coefficient = 1;
  // Each value once. Those that are constant but not scalar come apart, in `constants`.
  std::vector<Factor> factors;
  std::vector<Factor> constants;

  // 0 for a value that is no factor.
  double PowerOf(Value value) const;
  // Whether its factors are exactly these.
  bool Is(std::initializer_list<Factor> wanted) const;
  // The coefficient times the constants, in the element type of `like`.
  Value Scale(Value like) const;
};

// Neither looks further than a layer's arithmetic reaches, nor into the value `whole`.
Term AsTerm(Value value, Value whole = {});
// A sum, with nested Add and Sub taken apart.
std::vector<Term> AsSum(Value value, Value whole = {});

// The coefficients of `value` as a cubic in x, lowest first, if it is one with scalar coefficients.
using Cubic = std::array<double, 4>;
std::optional<Cubic> AsCubic(Value value, Value x);

// The first value up from `value` that is not just scaled, shifted or negated by scalars.
Value BehindAffine(Value value);

// Equal but for the rounding of constants to float32, or to the digits that people type.
bool IsNear(double a, double b);
bool IsNear(const std::optional<Cubic>& a, const Cubic& b);

}  // namespace thaw
