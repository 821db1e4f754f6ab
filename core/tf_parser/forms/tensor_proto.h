// TensorFlow's TensorProto and TensorShapeProto.
#pragma once

#include <string_view>

#include "core/tf_parser/graph_def.h"

namespace thaw::tf {

Shape ReadShape(std::string_view wire);
// Refuses a shape that is not fully known.
Ints ReadStaticShape(std::string_view wire);

// What a TensorProto says of itself, without decoding its values.
DataType ReadTensorType(std::string_view wire);
Shape ReadTensorShape(std::string_view wire);

// `wire` lies within `file`.
Tensor ReadTensor(std::string_view wire, const Buffer& file);
AttrValue::TensorList ReadTensorList(std::string_view wire, const Buffer& file);

// The IR's type for stored elements of `type`. Refuses a type that no constant can have.
DType StoredType(DataType type);

}  // namespace thaw::tf
