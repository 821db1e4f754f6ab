// TensorFlow's DataType enum.

#include <iterator>

#include "core/tf_parser/graph_def.h"

namespace thaw::tf {
namespace {

struct TypeInfo {
  std::string_view name;
  DType element = DType::kUnknown;
};

// By number.
constexpr TypeInfo kTypes[] = {
    {"invalid"},
    {"float32", DType::kFloat32},
    {"float64", DType::kFloat64},
    {"int32", DType::kInt32},
    {"uint8", DType::kUInt8},
    {"int16", DType::kInt16},
    {"int8", DType::kInt8},
    {"string", DType::kString},
    {"complex64", DType::kComplex64},
    {"int64", DType::kInt64},
    {"bool", DType::kBool},
    {"qint8", DType::kInt8},
    {"quint8", DType::kUInt8},
    {"qint32", DType::kInt32},
    {"bfloat16", DType::kBFloat16},
    {"qint16", DType::kInt16},
    {"quint16", DType::kUInt16},
    {"uint16", DType::kUInt16},
    {"complex128", DType::kComplex128},
    {"float16", DType::kFloat16},
    {"resource", DType::kHandle},
    {"variant"},
    {"uint32", DType::kUInt32},
    {"uint64", DType::kUInt64},
    {"float8_e5m2"},
    {"float8_e4m3fn"},
    {"float8_e4m3fnuz"},
    {"float8_e4m3b11fnuz"},
    {"float8_e5m2fnuz"},
    {"int4"},
    {"uint4"},
    {"int2"},
    {"uint2"},
};

// A reference type's number is this much above that of the type referred to.
constexpr int kReferenceOffset = 100;

const TypeInfo& InfoOf(int number) {
  if (number > kReferenceOffset) number -= kReferenceOffset;
  return kTypes[number >= 0 && number < std::ssize(kTypes) ? number : 0];
}

}  // namespace

DType DataType::element() const { return InfoOf(number).element; }

bool DataType::is_variant() const { return name() == "variant"; }

std::string_view DataType::name() const { return InfoOf(number).name; }

}  // namespace thaw::tf
