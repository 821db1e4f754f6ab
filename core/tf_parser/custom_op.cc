#include "core/tf_parser/custom_op.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/tf_parser/importer.h"

namespace thaw::tf {
namespace {

std::optional<Attribute> ListAttribute(std::string_view name, const AttrValue& value) {
  using Kind = AttrValue::Kind;
  switch (value.kind()) {
    case Kind::kNone:
    case Kind::kInt:
      return Attribute(name, value.IntList());
    case Kind::kFloat:
      return Attribute(name, value.FloatList());
    case Kind::kBool: {
      const std::vector<bool> flags = value.BoolList();
      return Attribute(name, Ints(flags.begin(), flags.end()));
    }
    case Kind::kString: {
      const std::vector<std::string_view> texts = value.StringList();
      return Attribute(name, std::vector<std::string>(texts.begin(), texts.end()));
    }
    case Kind::kType:
      return std::nullopt;
    default:
      Refuse(Code::kUnsupportedForm, Cat("its attribute '", name, "' cannot be passed through"));
  }
}

// None for a type, which the node's operands and results carry.
std::optional<Attribute> FromAttr(std::string_view name, const AttrValue& value) {
  using Kind = AttrValue::Kind;
  if (value.is_list()) return ListAttribute(name, value);
  switch (value.kind()) {
    case Kind::kInt:
      return Attribute(name, value.Int());
    case Kind::kFloat:
      return Attribute(name, value.Float());
    case Kind::kBool:
      return Attribute(name, value.Bool());
    case Kind::kString:
      return Attribute(name, value.String());
    case Kind::kTensor:
      return Attribute(name, value.TensorValue());
    case Kind::kShape: {
      const Shape shape = value.ShapeValue();
      return shape.has_rank() ? std::optional(Attribute(name, shape.sizes())) : std::nullopt;
    }
    case Kind::kNone:
    case Kind::kType:
      return std::nullopt;
    default:
      Refuse(Code::kUnsupportedForm, Cat("its attribute '", name, "' cannot be passed through"));
  }
}

// A scalar or vector as plain numbers or strings; a higher rank as a tensor.
Attribute FromConstant(std::string_view name, const Tensor& tensor) {
  const bool is_scalar = tensor.rank() == 0;
  if (tensor.rank() > 1 || IsComplex(tensor.dtype())) return {name, tensor};
  if (tensor.dtype() == DType::kString) {
    return is_scalar ? Attribute(name, tensor.Strings()[0]) : Attribute(name, tensor.Strings());
  }
  if (IsFloat(tensor.dtype())) {
    return is_scalar ? Attribute(name, tensor.Doubles()[0]) : Attribute(name, tensor.Doubles());
  }
  return is_scalar ? Attribute(name, tensor.Integers()[0]) : Attribute(name, tensor.Integers());
}

}  // namespace

const ImportOptions::CustomOp* FindCustomOp(const ImportOptions& options, std::string_view op) {
  for (const ImportOptions::CustomOp& custom : options.custom_ops) {
    if (custom.op == op) return &custom;
  }
  return nullptr;
}

Values PassThrough(OpContext& op, const ImportOptions::CustomOp& custom, int output_count) {
  Attributes attributes = {{"_op", custom.op}, {"_domain", custom.domain}};
  for (const NamedAttr& attr : op.node().attrs) {
    if (attr.name.starts_with('_')) continue;
    if (const std::optional<Attribute> attribute = FromAttr(attr.name, op.Attr(attr.name))) {
      attributes = attributes.With(*attribute);
    }
  }
  for (const auto& [input, name] : custom.input_attributes) {
    attributes = attributes.With(FromConstant(name, op.ConstTensor(input)));
  }
  Values inputs;
  for (int i = 0; i < op.input_count(); ++i) {
    if (!custom.input_attributes.contains(i)) inputs.push_back(op.Input(i));
  }
  Types types;
  for (int i = 0; i < std::max(output_count, 1); ++i) {
    types.push_back(op.importer().DeclaredType(i));
    if (types.back().dtype == DType::kUnknown && !inputs.empty())
      types.back().dtype = inputs[0].dtype();
    op.Require(types.back().dtype != DType::kUnknown,
               "the graph does not tell the type of its result");
  }
  return op.module().NewNode(op::kCustom, inputs, attributes, {}, types).outputs();
}

}  // namespace thaw::tf
