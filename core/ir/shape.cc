#include "core/ir/shape.h"

#include <algorithm>
#include <numeric>

#include "core/base/diagnostic.h"
#include "core/base/text.h"

namespace thaw {
namespace {

// TensorFlow's own limit.
constexpr int kMaxRank = 254;

void CheckRank(int64_t rank) {
  if (rank > kMaxRank) Refuse(Code::kShapeMismatch, Cat("a tensor would have ", rank, " axes"));
}

bool MayBeEqual(const Dim& a, const Dim& b) { return !a.is_static() || !b.is_static() || a == b; }

}  // namespace

std::string ToString(const Ints& values) { return Cat("[", Join(values, ","), "]"); }

Ints Iota(int64_t first, int64_t end) {
  Ints values(std::max<int64_t>(end - first, 0));
  std::iota(values.begin(), values.end(), first);
  return values;
}

int64_t Product(const Ints& values) {
  if (Contains(values, 0)) return 0;
  int64_t product = 1;
  for (const int64_t value : values) {
    if (__builtin_mul_overflow(product, value, &product)) {
      Refuse(Code::kMalformedModel, Cat("the shape ", values, " has too many elements"));
    }
  }
  return product;
}

bool Contains(const Ints& values, int64_t value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

Ints Inverse(const Ints& permutation) {
  Ints inverse(permutation.size());
  for (size_t i = 0; i < permutation.size(); ++i) inverse[permutation[i]] = static_cast<int64_t>(i);
  return inverse;
}

Dim Dim::Of(Symbol symbol) {
  Dim dim(1);
  dim.symbols_[0] = symbol;
  return dim;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a == 0) return b;
  if (b == 0) return a;
  if (a.unknown_ || b.unknown_ || a.symbols_ != b.symbols_) return {};
  Dim sum = a;
  if (__builtin_add_overflow(a.factor_, b.factor_, &sum.factor_)) return {};
  return sum.factor_ == 0 ? Dim(0) : sum;
}

Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }

Dim operator*(const Dim& a, const Dim& b) {
  if (a == 0 || b == 0) return 0;
  if (a.unknown_ || b.unknown_) return {};
  Dim product = a;
  if (__builtin_mul_overflow(a.factor_, b.factor_, &product.factor_)) return {};
  for (const Symbol symbol : b.symbols_) {
    if (symbol == 0) break;
    if (product.symbols_[1] != 0) return {};
    product.symbols_ = {std::max(product.symbols_[0], symbol),
                        std::min(product.symbols_[0], symbol)};
  }
  return product;
}

Dim operator/(const Dim& a, const Dim& b) {
  if (a.unknown_ || b.unknown_ || b.factor_ == 0 || a.factor_ == INT64_MIN) return {};
  if (a.factor_ % b.factor_ != 0) return {};
  Dim quotient = a;
  quotient.factor_ /= b.factor_;
  for (const Symbol symbol : b.symbols_) {
    if (symbol == 0) break;
    if (quotient.symbols_[0] == symbol) {
      quotient.symbols_[0] = quotient.symbols_[1];
    } else if (quotient.symbols_[1] != symbol) {
      return {};
    }
    quotient.symbols_[1] = 0;
  }
  return quotient;
}

std::string ToString(const Dim& dim) { return dim.is_static() ? Cat(dim.size()) : "?"; }

Dim Unify(const Dim& a, const Dim& b) {
  if (!MayBeEqual(a, b)) Refuse(Code::kShapeMismatch, Cat("sizes ", a, " and ", b, " must agree"));
  if (a.is_unknown()) return b;
  // Older symbols lie nearer to the inputs, and a number has none.
  return !b.is_unknown() && b.symbols() < a.symbols() ? b : a;
}

Shape::Shape(Dims dims) : dims_(std::move(dims)), has_rank_(true) {
  CheckRank(static_cast<int64_t>(dims_.size()));
}

Shape Shape::OfRank(int rank) {
  CheckRank(rank);
  return Dims(rank);
}

Shape Shape::Of(const Ints& sizes) {
  Dims dims;
  dims.reserve(sizes.size());
  for (const int64_t size : sizes) dims.push_back(size < 0 ? Dim() : Dim(size));
  return dims;
}

bool Shape::is_static() const {
  return has_rank_ &&
         std::all_of(dims_.begin(), dims_.end(), [](const Dim& dim) { return dim.is_static(); });
}

const Dims& Shape::dims() const {
  if (!has_rank_) Refuse(Code::kUnknownRank, "the rank of an operand is not known");
  return dims_;
}

int Shape::rank() const { return static_cast<int>(dims().size()); }

int Shape::Axis(int64_t axis) const {
  const int count = rank();
  if (axis < -count || axis >= count) {
    Refuse(Code::kShapeMismatch, Cat("the shape ", *this, " has no axis ", axis));
  }
  return static_cast<int>(axis < 0 ? axis + count : axis);
}

Ints Shape::sizes() const {
  Ints sizes;
  sizes.reserve(dims_.size());
  for (const Dim& dim : dims()) sizes.push_back(dim.is_static() ? dim.size() : -1);
  return sizes;
}

Dim Shape::elements() const {
  if (!has_rank_) return {};
  Dim product = 1;
  for (const Dim& dim : dims_) product = product * dim;
  return product;
}

std::string ToString(const Shape& shape) {
  return Cat("[", shape.has_rank() ? Join(shape.dims(), ",") : "*", "]");
}

Shape Unify(const Shape& a, const Shape& b) {
  if (!a.has_rank()) return b;
  if (!b.has_rank()) return a;
  if (!std::equal(a.dims().begin(), a.dims().end(), b.dims().begin(), b.dims().end(), MayBeEqual)) {
    Refuse(Code::kShapeMismatch, Cat("shapes ", a, " and ", b, " must agree"));
  }
  Dims dims = a.dims();
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = Unify(dims[i], b.dims()[i]);
  return dims;
}

Shape Common(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank() || a.rank() != b.rank()) return {};
  Dims dims = a.dims();
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] != b.dims()[i]) dims[i] = Dim();
  }
  return dims;
}

Shape Broadcast(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return {};
  const bool a_is_longer = a.rank() >= b.rank();
  Dims dims = (a_is_longer ? a : b).dims();
  const Dims& shorter = (a_is_longer ? b : a).dims();
  for (size_t i = 0; i < shorter.size(); ++i) {
    Dim& dim = dims[dims.size() - shorter.size() + i];
    const Dim& other = shorter[i];
    if (other == 1 || other == dim) continue;
    if (dim != 1 && !MayBeEqual(dim, other)) {
      Refuse(Code::kShapeMismatch, Cat("shapes ", a, " and ", b, " do not broadcast"));
    }
    if (dim == 1 || other.is_static()) {
      dim = other;
    } else if (!dim.is_static()) {
      dim = Dim();  // Either may turn out to be 1.
    }
  }
  return dims;
}

}  // namespace thaw
