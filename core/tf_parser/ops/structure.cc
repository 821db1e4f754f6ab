// Constants, placeholders, and ops that only hand values on.
#include <array>

#include "core/tf_parser/constant_list.h"
#include "core/tf_parser/direct.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

Values Const(OpContext& op) {
  if (const AttrValue* dtype = op.FindAttr("dtype");
      dtype != nullptr && dtype->Type().is_variant()) {
    return {ConstantList(op.module(), op.Attr("value").TensorListValue())};
  }
  op.ElementType("dtype", DType::kFloat32);
  const Tensor tensor = op.Attr("value").TensorValue();
  if (tensor.stored_size() != 1 || tensor.size() == 1) return {op.Constant(tensor)};
  // One value for a whole shape is a fill, which the folder writes out only if it is small.
  return {Expand(op.Constant(tensor.Take({}, Ints{0})), tensor.dims())};
}

// Those that are inputs never get here.
Values Placeholder(OpContext& /*op*/) {
  Refuse(Code::kMissingInput, "the outputs need this placeholder, which is not among the inputs");
}

// A reference stays one: TensorFlow's Identity shares the variable's memory.
Values Identity(OpContext& op) { return {op.RawInput(0)}; }

Values IdentityN(OpContext& op) {
  Values values;
  for (int i = 0; i < op.input_count(); ++i) values.push_back(op.RawInput(i));
  return values;
}

Values Copy(OpContext& op) { return {op.Input(0)}; }

Values EnsureShape(OpContext& op) {
  const Value x = op.Input(0);
  const Shape shape = op.Attr("shape").ShapeValue();
  if (!shape.has_rank() || x.type().list) return {x};
  // Only the rank is taken over: declared sizes would undo a shape given to --inputs.
  return {op.Input(0, shape.rank())};
}

constexpr std::array kTranslators = std::to_array<Translator>({
    {.ops = "Const HostConst", .translate = Const},
    {.ops = "Placeholder PlaceholderV2", .translate = Placeholder},
    {.ops = "PlaceholderWithDefault", .translate = Copy, .takes_unknown = true},
    {.ops = "Identity RefIdentity StopGradient PreventGradient XlaSharding",
     .translate = Identity,
     .takes_unknown = true},
    {.ops = "IdentityN", .translate = IdentityN, .takes_unknown = true},
    {.ops = "Snapshot DeepCopy GuaranteeConst DebugIdentity DebugIdentityV2",
     .translate = Copy,
     .takes_unknown = true},
    {.ops = "CheckNumerics CheckNumericsV2", .translate = Copy, .limits = "the check is dropped"},
    {.ops = "Print", .translate = Copy, .limits = "prints nothing"},
    {.ops = "EnsureShape", .translate = EnsureShape, .limits = "the check is dropped"},
    {.ops = "NoOp ControlTrigger", .translate = Nothing},
    {.ops = "Assert", .translate = Nothing, .limits = "the check is dropped"},
    {.ops = "PrintV2", .translate = Nothing, .limits = "prints nothing"},
});

}  // namespace

Translators StructureTranslators() { return kTranslators; }

}  // namespace thaw::tf
