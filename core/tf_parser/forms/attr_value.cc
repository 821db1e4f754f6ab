#include "core/tf_parser/forms/attr_value.h"

#include <cstring>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/tf_parser/forms/tensor_proto.h"
#include "core/tf_parser/forms/wire.h"

namespace thaw::tf {
namespace {

using Kind = AttrValue::Kind;

// AttrValue and its ListValue number their fields alike, but for the functions.
enum ValueField : uint8_t {
  kList = 1,
  kString = 2,
  kInt = 3,
  kFloat = 4,
  kBool = 5,
  kType = 6,
  kShape = 7,
  kTensor = 8,
  kPlaceholder = 9,
  kFunction = 10,
  kListedFunction = 9,
};
enum FunctionField : uint8_t { kName = 1, kAttr = 2 };

std::string_view Describe(Kind kind) {
  constexpr std::string_view kNames[] = {"nothing", "int",   "float",  "bool",     "string",
                                         "type",    "shape", "tensor", "function", "placeholder"};
  return kNames[static_cast<int>(kind)];
}

Kind KindOfSingle(const Fields& field) {
  if (field.IsBytes(kString)) return Kind::kString;
  if (field.IsVarint(kInt)) return Kind::kInt;
  if (field.IsFixed32(kFloat)) return Kind::kFloat;
  if (field.IsVarint(kBool)) return Kind::kBool;
  if (field.IsVarint(kType)) return Kind::kType;
  if (field.IsBytes(kShape)) return Kind::kShape;
  if (field.IsBytes(kTensor)) return Kind::kTensor;
  if (field.IsBytes(kPlaceholder)) return Kind::kPlaceholder;
  if (field.IsBytes(kFunction)) return Kind::kFunction;
  return Kind::kNone;
}

Kind KindOfItems(std::string_view list) {
  for (Fields fields(list); fields.Next();) {
    if (fields.IsBytes(kListedFunction)) return Kind::kFunction;
    if (const Kind kind = KindOfSingle(fields); kind != Kind::kNone) return kind;
    if (fields.bytes().empty()) continue;
    if (fields.IsBytes(kInt)) return Kind::kInt;
    if (fields.IsBytes(kFloat)) return Kind::kFloat;
    if (fields.IsBytes(kBool)) return Kind::kBool;
    if (fields.IsBytes(kType)) return Kind::kType;
  }
  return Kind::kNone;
}

// The member of AttrValue's oneof that is set.
struct Choice {
  Kind kind = Kind::kNone;
  bool is_list = false;
  Fields field{{}};
};

Choice Choose(std::string_view wire) {
  Choice choice;
  for (Fields fields(wire); fields.Next();) {
    if (fields.IsBytes(kList)) {
      choice = {KindOfItems(fields.bytes()), true, fields};
    } else if (const Kind kind = KindOfSingle(fields); kind != Kind::kNone) {
      choice = {kind, false, fields};
    }
  }
  return choice;
}

[[noreturn]] void RefuseKind(const Choice& found, std::string_view prefix, Kind wanted) {
  Refuse(Code::kMalformedModel,
         Cat("an attribute holds ", found.is_list ? "a list of " : "", Describe(found.kind),
             " instead of ", prefix, Describe(wanted)));
}

Fields Single(std::string_view wire, Kind kind) {
  const Choice choice = Choose(wire);
  if (choice.is_list || choice.kind != kind) RefuseKind(choice, "", kind);
  return choice.field;
}

// Old files store an empty list as no value at all.
std::string_view List(std::string_view wire, Kind kind) {
  const Choice choice = Choose(wire);
  if (choice.kind == Kind::kNone) return {};
  if (!choice.is_list || choice.kind != kind) RefuseKind(choice, "a list of ", kind);
  return choice.field.bytes();
}

FunctionRef ReadFunctionRef(std::string_view wire, const Buffer* file) {
  FunctionRef function{.name = BytesField(wire, kName)};
  for (const auto& [name, value] : MapField(wire, kAttr)) {
    function.attrs.push_back({name, AttrValue(value, file)});
  }
  return function;
}

}  // namespace

std::string_view TensorProtoOf(const AttrValue& value) {
  return Single(value.wire(), Kind::kTensor).bytes();
}

Kind AttrValue::kind() const { return Choose(wire_).kind; }

bool AttrValue::is_list() const { return Choose(wire_).is_list; }

int64_t AttrValue::Int() const { return Single(wire_, Kind::kInt).integer(); }

double AttrValue::Float() const { return Single(wire_, Kind::kFloat).real(); }

bool AttrValue::Bool() const { return Single(wire_, Kind::kBool).integer() != 0; }

std::string_view AttrValue::String() const { return Single(wire_, Kind::kString).bytes(); }

DataType AttrValue::Type() const {
  return {static_cast<int>(Single(wire_, Kind::kType).integer())};
}

Shape AttrValue::ShapeValue() const { return ReadShape(Single(wire_, Kind::kShape).bytes()); }

Tensor AttrValue::TensorValue() const { return ReadTensor(TensorProtoOf(*this), *file_); }

FunctionRef AttrValue::Function() const {
  return ReadFunctionRef(Single(wire_, Kind::kFunction).bytes(), file_);
}

std::string_view AttrValue::Placeholder() const {
  return Single(wire_, Kind::kPlaceholder).bytes();
}

AttrValue::TensorList AttrValue::TensorListValue() const {
  return ReadTensorList(TensorProtoOf(*this), *file_);
}

Ints AttrValue::IntList() const { return RepeatedInts(List(wire_, Kind::kInt), kInt); }

std::vector<double> AttrValue::FloatList() const {
  std::vector<double> values;
  for (std::string_view run : RepeatedFixed(List(wire_, Kind::kFloat), kFloat, sizeof(float))) {
    for (size_t offset = 0; offset < run.size(); offset += sizeof(float)) {
      float value = 0;
      std::memcpy(&value, &run[offset], sizeof(float));
      values.push_back(value);
    }
  }
  return values;
}

std::vector<bool> AttrValue::BoolList() const {
  const Ints values = RepeatedInts(List(wire_, Kind::kBool), kBool);
  return {values.begin(), values.end()};
}

std::vector<std::string_view> AttrValue::StringList() const {
  return RepeatedBytes(List(wire_, Kind::kString), kString);
}

std::vector<DataType> AttrValue::TypeList() const {
  std::vector<DataType> types;
  for (int64_t number : RepeatedInts(List(wire_, Kind::kType), kType)) {
    types.push_back({static_cast<int>(number)});
  }
  return types;
}

std::vector<Shape> AttrValue::ShapeList() const {
  std::vector<Shape> shapes;
  for (std::string_view shape : RepeatedBytes(List(wire_, Kind::kShape), kShape)) {
    shapes.push_back(ReadShape(shape));
  }
  return shapes;
}

std::vector<FunctionRef> AttrValue::FunctionList() const {
  std::vector<FunctionRef> functions;
  for (std::string_view function : RepeatedBytes(List(wire_, Kind::kFunction), kListedFunction)) {
    functions.push_back(ReadFunctionRef(function, file_));
  }
  return functions;
}

const AttrValue* FindAttr(const Attrs& attrs, std::string_view name) {
  for (auto attr = attrs.rbegin(); attr != attrs.rend(); ++attr) {
    if (attr->name == name) return &attr->value;
  }
  return nullptr;
}

}  // namespace thaw::tf
