// Symbolic dimensions and shapes.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

namespace thaw {

using Ints = std::vector<int64_t>;

// Such as "[1,2,3]".
std::string ToString(const Ints& values);
// first, first + 1, ..., end - 1.
Ints Iota(int64_t first, int64_t end);
// Refuses when the product overflows.
int64_t Product(const Ints& values);
bool Contains(const Ints& values, int64_t value);
// The permutation that undoes `permutation`.
Ints Inverse(const Ints& permutation);
// result[i] = items[permutation[i]].
template <typename T>
std::vector<T> Permuted(const std::vector<T>& items, const Ints& permutation) {
  std::vector<T> result;
  result.reserve(permutation.size());
  for (int64_t from : permutation) result.push_back(items[from]);
  return result;
}

// Stands for a size that is fixed within a run but not known before it. Module makes them; 0 is
// none.
using Symbol = uint32_t;

// A number, a number times one or two symbols (128 * batch), or unknown. Also serves as an element
// of a small integer tensor, and may then be negative.
class Dim {
 public:
  Dim() = default;                                       // Unknown.
  Dim(int64_t size) : factor_(size), unknown_(false) {}  // NOLINT(google-explicit-constructor)
  static Dim Of(Symbol symbol);

  bool is_unknown() const { return unknown_; }
  bool is_static() const { return !unknown_ && symbols_[0] == 0; }
  // Whether it is certain not to be negative.
  bool is_size() const { return !unknown_ && factor_ >= 0; }
  // The number itself when static, else the factor before the symbols.
  int64_t size() const { return factor_; }
  // Largest first, padded with 0.
  const std::array<Symbol, 2>& symbols() const { return symbols_; }

  // True when the two are certain to be equal; so an unknown dimension does not equal itself.
  friend bool operator==(const Dim& a, const Dim& b) {
    return !a.unknown_ && !b.unknown_ && a.factor_ == b.factor_ && a.symbols_ == b.symbols_;
  }

  // Each gives unknown when the result has no such form, or overflows.
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  // Unknown unless b divides a exactly.
  friend Dim operator/(const Dim& a, const Dim& b);

 private:
  int64_t factor_ = 0;
  std::array<Symbol, 2> symbols_ = {};
  bool unknown_ = true;
};

using Dims = std::vector<Dim>;

// A number, or "?" for all else. Module::NameOf also names symbols.
std::string ToString(const Dim& dim);
// The more telling of two dimensions that must be equal. Refuses two different numbers.
Dim Unify(const Dim& a, const Dim& b);

class Shape {
 public:
  Shape() = default;  // Of unknown rank, which is not a scalar.
  Shape(Dims dims);   // NOLINT(google-explicit-constructor)
  static Shape Scalar() { return Dims(); }
  static Shape OfRank(int rank);
  // A negative size is unknown.
  static Shape Of(const Ints& sizes);

  bool has_rank() const { return has_rank_; }
  bool is_static() const;
  // These refuse when the rank is unknown, or the axis is out of range. A negative axis counts from
  // the end.
  int rank() const;
  int Axis(int64_t axis) const;
  const Dims& dims() const;
  const Dim& operator[](int64_t axis) const { return dims_[Axis(axis)]; }
  Dim& operator[](int64_t axis) { return dims_[Axis(axis)]; }

  // -1 for each dimension that is not static.
  Ints sizes() const;
  // The number of elements.
  Dim elements() const;

  // True when the two are certain to be equal.
  friend bool operator==(const Shape& a, const Shape& b) {
    return a.has_rank_ && b.has_rank_ && a.dims_ == b.dims_;
  }

 private:
  Dims dims_;
  bool has_rank_ = false;
};

// Such as "[?,3]", or "[*]" for an unknown rank.
std::string ToString(const Shape& shape);
// All that is known of two shapes that must be equal. Refuses a contradiction.
Shape Unify(const Shape& a, const Shape& b);
// What holds for a value that has either shape.
Shape Common(const Shape& a, const Shape& b);
// NumPy's broadcasting. Refuses shapes that do not broadcast.
Shape Broadcast(const Shape& a, const Shape& b);

}  // namespace thaw
