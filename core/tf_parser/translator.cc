#include "core/tf_parser/translator.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "core/tf_parser/importer.h"

namespace thaw::tf {

OpContext::OpContext(Importer& importer, const NodeDef& node, const Attrs* function_attrs,
                     Values inputs, uint64_t used_outputs)
    : importer_(importer),
      node_(node),
      function_attrs_(function_attrs),
      inputs_(std::move(inputs)),
      used_outputs_(used_outputs) {}

Module& OpContext::module() const { return importer_.module(); }

Value OpContext::RawInput(int index) const {
  if (index < 0 || index >= input_count()) {
    Refuse(Code::kMalformedModel, Cat("it has ", input_count(), " inputs, and needs more"));
  }
  return inputs_[index];
}

Value OpContext::Input(int index) const {
  const Value input = RawInput(index);
  const Resources::Resource* resource = importer_.resources().Find(input);
  if (resource == nullptr || resource->kind == Resources::Kind::kTable) return input;
  return importer_.resources().Read(input)[0];
}

Value OpContext::Input(int index, int rank) const { return importer_.WithRank(Input(index), rank); }

Values OpContext::Inputs(int first) const { return Inputs(first, input_count() - first); }

Values OpContext::Inputs(int first, int count) const {
  Values values;
  for (int i = 0; i < count; ++i) values.push_back(Input(first + i));
  return values;
}

bool OpContext::IsUsed(int output) const {
  return (used_outputs_ >> std::min(output, 63) & 1) != 0;
}

const Tensor& OpContext::ConstTensor(int index) const {
  const Tensor* tensor = Input(index).constant();
  if (tensor == nullptr) {
    Refuse(Code::kUnsupportedForm, Cat("its input ", index, " must be a constant"),
           "fix the inputs that it depends on with --set-input, or give their shapes to --inputs");
  }
  return *tensor;
}

Ints OpContext::ConstInts(int index) const { return ConstTensor(index).Integers(); }

int64_t OpContext::ConstInt(int index) const {
  return ConstTensor(index).Reshaped({}).Integers()[0];
}

double OpContext::ConstFloat(int index) const {
  return ConstTensor(index).Reshaped({}).Doubles()[0];
}

const AttrValue* OpContext::FindAttr(std::string_view name) const {
  const AttrValue* value = tf::FindAttr(node_.attrs, name);
  if (value == nullptr || function_attrs_ == nullptr ||
      value->kind() != AttrValue::Kind::kPlaceholder) {
    return value;
  }
  return tf::FindAttr(*function_attrs_, value->Placeholder());
}

const AttrValue& OpContext::Attr(std::string_view name) const {
  const AttrValue* value = FindAttr(name);
  if (value == nullptr) Refuse(Code::kMalformedModel, Cat("it lacks its attribute '", name, "'"));
  return *value;
}

int64_t OpContext::Int(std::string_view name, std::optional<int64_t> fallback) const {
  return fallback && FindAttr(name) == nullptr ? *fallback : Attr(name).Int();
}

double OpContext::Float(std::string_view name, std::optional<double> fallback) const {
  // Attributes are float32, and so are their defaults.
  return fallback && FindAttr(name) == nullptr ? static_cast<float>(*fallback) : Attr(name).Float();
}

bool OpContext::Bool(std::string_view name, bool fallback) const {
  return FindAttr(name) == nullptr ? fallback : Attr(name).Bool();
}

std::string_view OpContext::String(std::string_view name, const char* fallback) const {
  return fallback != nullptr && FindAttr(name) == nullptr ? fallback : Attr(name).String();
}

DType OpContext::ElementType(std::string_view name, DType fallback) const {
  if (fallback != DType::kUnknown && FindAttr(name) == nullptr) return fallback;
  const DataType type = Attr(name).Type();
  if (type.element() == DType::kUnknown) {
    Refuse(Code::kUnsupportedForm, Cat("tensors of type ", type.name(), " cannot be converted"));
  }
  return type.element();
}

Ints OpContext::IntList(std::string_view name, const Ints& fallback) const {
  return FindAttr(name) == nullptr ? fallback : Attr(name).IntList();
}

Value OpContext::Constant(const Tensor& tensor) const { return thaw::Constant(module(), tensor); }

Value OpContext::Scalar(DType dtype, double value) const {
  return thaw::Scalar(module(), dtype, value);
}

Value OpContext::Vector(const IntsOperand& elements) const { return elements.In(module()); }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it reads as part of the node.
void OpContext::Require(bool holds, std::string_view message, std::string_view remedy) const {
  if (!holds) Refuse(Code::kUnsupportedForm, message, remedy);
}

}  // namespace thaw::tf
