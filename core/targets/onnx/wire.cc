#include "core/targets/onnx/wire.h"

#include <protozero/pbf_writer.hpp>
#include <utility>
#include <variant>

#include "core/base/text.h"

namespace thaw::onnx {
namespace {

namespace attribute {
constexpr int kName = 1, kType = 20;

// A kind of attribute: the field that holds it, and its AttributeType.
struct Kind {
  int field;
  int type;
};
constexpr Kind kFloat = {2, 1}, kInt = {3, 2}, kString = {4, 3}, kTensor = {5, 4}, kGraph = {6, 5},
               kFloats = {7, 6}, kInts = {8, 7}, kStrings = {9, 8};
}  // namespace attribute

// Fields of ValueInfoProto, TypeProto and its parts, and StringStringEntryProto.
constexpr int kValueName = 1, kValueType = 2, kTensorType = 1, kSequenceType = 4, kElementType = 1,
              kShape = 2, kDim = 1, kDimValue = 1, kDimParam = 2, kKey = 1, kValue = 2;
constexpr int kExternalLocation = 1;

// TensorProto.DataType.
int DataType(DType dtype) {
  // In the order of their numbers, from 1.
  constexpr DType kTypes[] = {
      DType::kFloat32, DType::kUInt8,     DType::kInt8,       DType::kUInt16,
      DType::kInt16,   DType::kInt32,     DType::kInt64,      DType::kString,
      DType::kBool,    DType::kFloat16,   DType::kFloat64,    DType::kUInt32,
      DType::kUInt64,  DType::kComplex64, DType::kComplex128, DType::kBFloat16};
  int number = 0;
  for (DType type : kTypes) {
    ++number;
    if (type == dtype) return number;
  }
  Refuse(Code::kUnsupportedByTarget, Cat("ONNX has no element type ", dtype));
}

void AddFloat(std::string& message, int field, double value) {
  protozero::pbf_writer(message).add_float(field, static_cast<float>(value));
}

// Adds an attribute's value to its message, and gives its kind.
struct AttributeWriter {
  attribute::Kind operator()(int64_t value) const {
    AddInt(message, attribute::kInt.field, value);
    return attribute::kInt;
  }
  attribute::Kind operator()(DType value) const { return (*this)(int64_t{DataType(value)}); }
  attribute::Kind operator()(double value) const {
    AddFloat(message, attribute::kFloat.field, value);
    return attribute::kFloat;
  }
  attribute::Kind operator()(const std::string& value) const {
    AddBytes(message, attribute::kString.field, value);
    return attribute::kString;
  }
  attribute::Kind operator()(const Ints& values) const {
    for (int64_t value : values) AddInt(message, attribute::kInts.field, value);
    return attribute::kInts;
  }
  attribute::Kind operator()(const std::vector<double>& values) const {
    for (double value : values) AddFloat(message, attribute::kFloats.field, value);
    return attribute::kFloats;
  }
  attribute::Kind operator()(const std::vector<std::string>& values) const {
    for (const std::string& value : values) AddBytes(message, attribute::kStrings.field, value);
    return attribute::kStrings;
  }
  attribute::Kind operator()(const Tensor& value) const {
    std::string tensor = TensorHead("", value);
    if (value.dtype() != DType::kString) {
      AddBytes(tensor, field::tensor::kRawData, RawElements(value).Bytes().bytes());
    }
    AddBytes(message, attribute::kTensor.field, tensor);
    return attribute::kTensor;
  }

  std::string& message;
};

std::string ShapeProto(const Shape& shape, const Module* names) {
  std::string message;
  for (const Dim& dim : shape.dims()) {
    std::string size;
    if (dim.is_static()) {
      AddInt(size, kDimValue, dim.size());
    } else if (names != nullptr && names->NameOf(dim) != "?") {
      AddBytes(size, kDimParam, Escaped(names->NameOf(dim)));
    }
    AddBytes(message, kDim, size);
  }
  return message;
}

}  // namespace

std::string TensorHead(std::string_view name, const Tensor& tensor) {
  std::string message;
  for (int64_t size : tensor.dims()) AddInt(message, field::tensor::kDims, size);
  AddInt(message, field::tensor::kDataType, DataType(tensor.dtype()));
  if (tensor.dtype() == DType::kString) {
    for (const std::string& element : tensor.Strings()) {
      AddBytes(message, field::tensor::kStringData, element);
    }
  }
  if (!name.empty()) AddBytes(message, field::tensor::kName, name);
  return message;
}

std::string ExternalData(std::string_view file_name, int64_t offset, int64_t size) {
  std::string fields;
  const auto add = [&](std::string_view key, std::string_view value) {
    AddBytes(fields, field::tensor::kExternalData, Wrapped(kKey, key) + Wrapped(kValue, value));
  };
  add("location", file_name);
  add("offset", Cat(offset));
  add("length", Cat(size));
  AddInt(fields, field::tensor::kDataLocation, kExternalLocation);
  return fields;
}

std::string AttributeProto(const Attribute& attribute) {
  std::string message = Wrapped(attribute::kName, Escaped(attribute.name()));
  const attribute::Kind kind = std::visit(AttributeWriter{message}, attribute.content());
  AddInt(message, attribute::kType, kind.type);
  return message;
}

LazyMessage TensorAttributeProto(std::string_view name, LazyMessage tensor) {
  LazyMessage message(Wrapped(attribute::kName, name));
  message.Add(attribute::kTensor.field, std::move(tensor));
  AddInt(message.tail(), attribute::kType, attribute::kTensor.type);
  return message;
}

std::string GraphAttributeProto(std::string_view name, std::string_view graph) {
  std::string message = Wrapped(attribute::kName, name);
  AddBytes(message, attribute::kGraph.field, graph);
  AddInt(message, attribute::kType, attribute::kGraph.type);
  return message;
}

std::string ValueInfoProto(std::string_view name, const Type& type, const Module* names) {
  std::string tensor;
  AddInt(tensor, kElementType, DataType(type.dtype));
  // A list may hold fillers where no element is set, so its shape is not promised.
  if (type.shape.has_rank() && !type.list) AddBytes(tensor, kShape, ShapeProto(type.shape, names));
  std::string type_proto = Wrapped(kTensorType, tensor);
  if (type.list) type_proto = Wrapped(kSequenceType, Wrapped(kElementType, type_proto));
  return Wrapped(kValueName, name) + Wrapped(kValueType, type_proto);
}

}  // namespace thaw::onnx
