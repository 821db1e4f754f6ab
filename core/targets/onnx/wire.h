// The small messages of onnx.proto, as bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/ir/attributes.h"
#include "core/ir/module.h"
#include "core/targets/proto_wire.h"

namespace thaw::onnx {

// The numbers of the fields that thaw writes.
namespace field {
namespace model {
inline constexpr int kIrVersion = 1, kProducerName = 2, kProducerVersion = 3, kGraph = 7,
                     kOpsetImport = 8, kFunctions = 25;
}
namespace opset {
inline constexpr int kDomain = 1, kVersion = 2;
}
namespace graph {
inline constexpr int kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12,
                     kValueInfo = 13;
}
namespace function {
inline constexpr int kName = 1, kInput = 4, kOutput = 5, kNode = 7, kOpsetImport = 9, kDomain = 10,
                     kValueInfo = 12;
}
namespace node {
inline constexpr int kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5, kDomain = 7;
}
namespace tensor {
inline constexpr int kDims = 1, kDataType = 2, kStringData = 6, kName = 8, kRawData = 9,
                     kExternalData = 13, kDataLocation = 14;
}
}  // namespace field

// A TensorProto. It lacks its elements unless they are strings.
std::string TensorHead(std::string_view name, const Tensor& tensor);
// The fields by which a TensorProto points into another file.
std::string ExternalData(std::string_view file_name, int64_t offset, int64_t size);

std::string AttributeProto(const Attribute& attribute);
LazyMessage TensorAttributeProto(std::string_view name, LazyMessage tensor);
std::string GraphAttributeProto(std::string_view name, std::string_view graph);
// Open dimensions get the names that they have in `names`, if that is not null.
std::string ValueInfoProto(std::string_view name, const Type& type, const Module* names = nullptr);

}  // namespace thaw::onnx
