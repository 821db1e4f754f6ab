// Constant tensors.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/buffer.h"
#include "core/ir/dtype.h"
#include "core/ir/shape.h"

namespace thaw {

// An immutable array, cheap to copy. It is a view of stored bytes, usually of the mapped model, and
// the steps recorded on them. Nothing is computed until someone reads, and a reader of a large
// tensor takes it block by block.
class Tensor {
 public:
  enum class Arithmetic : uint8_t { kAdd, kSub, kMul, kDiv };

  // Row-major, little-endian elements that fill `dims` exactly; refuses otherwise. No copy is made.
  static Tensor View(DType dtype, Ints dims, Buffer bytes);
  // These convert as Cast does.
  static Tensor FromDoubles(DType dtype, Ints dims, std::span<const double> values);
  static Tensor FromInts(DType dtype, Ints dims, std::span<const int64_t> values);
  static Tensor FromStrings(Ints dims, std::vector<std::string> values);
  static Tensor Scalar(DType dtype, double value);
  // An int64 vector.
  static Tensor Vector(const Ints& values);
  // Takes no memory, whatever the size. Strings are empty.
  static Tensor Zeros(DType dtype, Ints dims);
  // Copies the parts.
  static Tensor Concat(std::span<const Tensor> parts, int axis);

  DType dtype() const;
  const Ints& dims() const;
  int rank() const { return static_cast<int>(dims().size()); }
  int64_t size() const;
  // For strings, 8 for each element.
  int64_t byte_size() const;
  // The elements that are stored: fewer than size() after broadcasting.
  int64_t stored_size() const;

  // Steps, recorded in constant time. Their arguments must be in range.
  Tensor Reshaped(Ints dims) const;
  Tensor Transposed(const Ints& permutation) const;
  // Indices start, start + step, ... along `axis`; `step` may be negative.
  Tensor Sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  Tensor BroadcastTo(const Ints& dims) const;
  // Between bool, integers and floats, as TensorFlow does: integers wrap, floats round to nearest,
  // and a float becomes an integer by truncation (saturating where C++ leaves it undefined).
  Tensor Cast(DType dtype) const;
  // From float32 to int8: to the nearest, ties to even, and held within the type.
  Tensor RoundedToInt8() const;
  // this OP operand, where both are the same float type and `operand` broadcasts to dims().
  Tensor Combined(Arithmetic arithmetic, const Tensor& operand) const;

  // The elements at the given row-major positions, in the shape `dims`. Copies them.
  Tensor Take(Ints dims, std::span<const int64_t> positions) const;

  // Computes `count` elements from row-major position `first` on. Safe from several threads.
  // Not for strings.
  void Read(int64_t first, int64_t count, char* out) const;
  // How many elements to Read at a time, from position 0 on, for the best speed.
  int64_t block_size() const;
  // The elements, if they are stored exactly as they read. Not for strings.
  std::optional<Buffer> stored_bytes() const;

  // All elements at once. These refuse more than kMaxMaterialized elements.
  static constexpr int64_t kMaxMaterialized = int64_t{1} << 28;
  Buffer Bytes() const;
  std::vector<double> Doubles() const;
  // uint64 keeps its bits.
  Ints Integers() const;
  std::vector<std::string> Strings() const;

  // The value of a real tensor whose elements are all the same, if it has any.
  std::optional<double> Uniform() const;
  // Reads a few elements only. Equal tensors hash alike, on every run.
  uint64_t SampledHash() const;
  // Same type, dimensions and bits.
  friend bool operator==(const Tensor& a, const Tensor& b);

  struct Recipe;

 private:
  explicit Tensor(Recipe recipe);

  std::shared_ptr<const Recipe> recipe_;
};

using Tensors = std::vector<Tensor>;

}  // namespace thaw
