#include "core/verify/difference.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/text.h"

namespace thaw {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// A result below this may be nothing but the rounding error of a difference.
constexpr double kLeastScale = 1e-3;

double DefaultTolerance(DType dtype) {
  if (dtype == DType::kBFloat16) return 0.1;
  if (dtype == DType::kFloat16) return 0.02;
  return dtype == DType::kFloat32 ? 1e-3 : 1e-9;
}

template <typename T>
int64_t CountUnequal(const std::vector<T>& got, const std::vector<T>& want) {
  int64_t count = 0;
  for (size_t i = 0; i < got.size(); ++i) count += got[i] != want[i];
  return count;
}

}  // namespace

double Magnitude(const Tensor& tensor) {
  double largest = 0;
  if (tensor.dtype() == DType::kString) return largest;
  for (const double value : tensor.Doubles()) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

Difference Compare(const Tensor& got, const Tensor& want, double tolerance) {
  if (got.dtype() != want.dtype() || got.dims() != want.dims()) {
    return {kInfinity, Cat("as ", got.dtype(), got.dims(), " from ", want.dtype(), want.dims())};
  }
  const auto where = [&](int64_t count) {
    return Cat("in ", count, " of ", got.size(), " values");
  };
  if (want.dtype() == DType::kString) {
    const int64_t count = CountUnequal(got.Strings(), want.Strings());
    return count == 0 ? Difference() : Difference{kInfinity, where(count)};
  }

  const std::vector<double> a = got.Doubles();
  const std::vector<double> b = want.Doubles();
  const double scale = std::max(kLeastScale, Magnitude(want));
  if (tolerance == 0) tolerance = DefaultTolerance(want.dtype());
  double largest = 0;
  int64_t count = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    const double error = std::isnan(a[i] - b[i]) ? kInfinity : std::abs(a[i] - b[i]);
    largest = std::max(largest, error);
    count += error == kInfinity || error > tolerance * (std::abs(b[i]) + scale / 10);
  }
  if (!IsFloat(want.dtype())) count = CountUnequal(got.Integers(), want.Integers());
  return {largest, count == 0 ? "" : Cat("by up to ", largest, ", ", where(count))};
}

}  // namespace thaw
