#include "core/ir/builder.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/ir/module.h"
#include "core/ir/ops.h"

namespace thaw {

Values MakeAll(const OpDef& op, const Values& inputs, const Attributes& attributes) {
  if (inputs.empty()) Refuse(Code::kShapeMismatch, Cat(op.name, " has no operands"));
  if (!inputs[0]) Refuse(Code::kInternal, Cat(op.name, " lacks an operand"));
  Module& module = inputs[0].module();
  Node& node = module.NewNode(op, inputs, attributes);
  std::optional<Values> constants = module.Fold(node);
  if (!constants) return node.outputs();
  node.Erase();
  return *std::move(constants);
}

Value Make(const OpDef& op, const Values& inputs, const Attributes& attributes) {
  return MakeAll(op, inputs, attributes)[0];
}

Value Constant(Module& module, const Tensor& tensor) {
  return module.NewNode(op::kConstant, {}, {{"value", tensor}}).output();
}

Value ScalarLike(Value like, double value) { return Scalar(like.module(), like.dtype(), value); }

Value Scalar(Module& module, DType dtype, double value) {
  // A zero fills and pads strings too.
  if (dtype == DType::kString && value == 0) return Constant(module, Tensor::Zeros(dtype, {}));
  return Constant(module, Tensor::Scalar(dtype, value));
}

Value Operand::Beside(Value other) const {
  if (value_) return value_;
  if (!other) Refuse(Code::kInternal, "a number has no operand to take its type from");
  if (!integer_ || *integer_ == 0) return ScalarLike(other, real_);
  return Constant(other.module(), Tensor::FromInts(other.dtype(), {}, {&*integer_, 1}));
}

IntsOperand::IntsOperand(Value vector) : parts_{vector} {}
IntsOperand::IntsOperand(const Ints& numbers) : parts_(numbers.begin(), numbers.end()) {}
IntsOperand::IntsOperand(const Values& parts) : parts_(parts.begin(), parts.end()) {}
IntsOperand::IntsOperand(std::initializer_list<Operand> parts) : parts_(parts) {}
IntsOperand::~IntsOperand() = default;

Value IntsOperand::In(Module& module) const {
  Values vectors;
  Ints numbers;
  const auto flush_numbers = [&] {
    vectors.push_back(Constant(module, Tensor::Vector(numbers)));
    numbers.clear();
  };
  for (const Operand& part : parts_) {
    const Value value = part.value();
    if (!value) {
      numbers.push_back(part.integer_.value_or(static_cast<int64_t>(part.real_)));
      continue;
    }
    if (!IsInteger(value.dtype())) {
      Refuse(Code::kShapeMismatch, Cat("expected integers, not ", value.type()));
    }
    if (const std::optional<Ints> known = parts_.size() > 1 ? ConstantInts(value) : std::nullopt) {
      numbers.insert(numbers.end(), known->begin(), known->end());
      continue;
    }
    if (!numbers.empty()) flush_numbers();
    vectors.push_back(Flatten(Cast(value, DType::kInt64)));
  }
  if (!numbers.empty() || vectors.empty()) flush_numbers();
  return Concat(vectors, 0);
}

std::optional<Ints> ConstantInts(Value value) {
  const Tensor* tensor = value.constant();
  if (tensor == nullptr || !IsInteger(tensor->dtype())) return std::nullopt;
  return tensor->Integers();
}

std::optional<double> UniformValue(Value value) {
  const Tensor* tensor = value.constant();
  return tensor == nullptr ? std::nullopt : tensor->Uniform();
}

std::optional<Dims> Contents(Value value) {
  const Type& type = value.type();
  if (!type.contents.empty()) return type.contents;
  if (!HasFollowedContents(type.dtype) || type.list) return std::nullopt;
  const Dim count = type.shape.elements();
  if (!count.is_static() || count.size() > kMaxContents) return std::nullopt;
  const Tensor* tensor = value.constant();
  if (tensor == nullptr) return Dims(count.size());
  const Ints elements = tensor->Integers();
  return Dims(elements.begin(), elements.end());
}

}  // namespace thaw
