// Making nodes. Each family in core/ir/ops wraps these in a function for each op.
//
// A new node goes into the module's current graph (see BuildScope), with its types inferred. If its
// results can be known, constants come back in their place. Operands that do not fit are refused.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "core/ir/graph.h"

namespace thaw {

Values MakeAll(const OpDef& op, const Values& inputs, const Attributes& attributes = {});
Value Make(const OpDef& op, const Values& inputs, const Attributes& attributes = {});

Value Constant(Module& module, const Tensor& tensor);
// A scalar of the element type of `like`, or of `dtype`.
Value ScalarLike(Value like, double value);
Value Scalar(Module& module, DType dtype, double value);

// A value, or a number that takes the element type of the operand beside it.
class Operand {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Operand(Value value) : value_(value) {}
  Operand(double number) : real_(number) {}
  Operand(int number) : integer_(number) {}
  Operand(int64_t number) : integer_(number) {}
  // NOLINTEND(google-explicit-constructor)

  // Null for a number.
  Value value() const { return value_; }
  Value Beside(Value other) const;

 private:
  friend class IntsOperand;

  Value value_;
  double real_ = 0;
  std::optional<int64_t> integer_;
};

// An int64 vector such as a shape: numbers, an integer value, or a list in braces of numbers and of
// integer scalars and vectors, which are joined. Reshape(x, {DimOf(x, 0), -1}).
class IntsOperand {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  IntsOperand(Value vector);
  IntsOperand(const Ints& numbers);
  IntsOperand(const Values& parts);
  IntsOperand(std::initializer_list<Operand> parts);
  // NOLINTEND(google-explicit-constructor)
  ~IntsOperand();

  Value In(Module& module) const;

 private:
  std::vector<Operand> parts_;
};

// The elements of an integer constant.
std::optional<Ints> ConstantInts(Value value);
// The value of a real constant whose elements are all the same.
std::optional<double> UniformValue(Value value);
// The elements of a small integer value of static shape, each as far as it is known.
std::optional<Dims> Contents(Value value);

}  // namespace thaw
