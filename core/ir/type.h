// What is known of a value before a run.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/dtype.h"
#include "core/ir/shape.h"

namespace thaw {

// An integer q of a quantised tensor stands for (q - zero_point) * scale.
struct Quantization {
  // One of each, or one for each index along `axis`.
  std::vector<double> scales;
  Ints zero_points;
  int axis = 0;

  friend bool operator==(const Quantization&, const Quantization&) = default;
};

// Makes a type a list of tensors. Its dtype and shape then hold for every element that is set.
struct ListType {
  Dim length;
  // False while no element can be set yet; the shape then says nothing.
  bool has_elements = true;
};

// The most elements whose values a type follows.
inline constexpr int kMaxContents = 32;
constexpr bool HasFollowedContents(DType dtype) {
  return dtype == DType::kInt32 || dtype == DType::kInt64 || dtype == DType::kBool;
}

struct Type {
  DType dtype = DType::kUnknown;
  Shape shape;
  // The elements of a small integer tensor in row-major order, where some are known; else empty.
  // This is what folds Shape -> Slice -> Concat -> Reshape around an open batch.
  Dims contents;
  std::optional<ListType> list;
  std::shared_ptr<const Quantization> quantization;
};

using Types = std::vector<Type>;

// Such as "float32[?,3]" or "list<int32[2]>".
std::string ToString(const Type& type);
// What holds for a value that has either type. Refuses different element types.
Type Common(const Type& a, const Type& b);
// Whether every value of type `narrow` also has type `wide`.
bool Covers(const Type& wide, const Type& narrow);

}  // namespace thaw
