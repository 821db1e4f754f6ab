#include "core/tf_parser/forms/tensor_proto.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/tf_parser/forms/wire.h"

namespace thaw::tf {
namespace {

static_assert(std::endian::native == std::endian::little, "stored elements are used in place");

enum ShapeField : uint8_t { kDim = 2, kUnknownRank = 3 };
enum DimField : uint8_t { kSize = 1 };
enum VariantField : uint8_t { kTypeName = 1, kMetadata = 2, kTensors = 3 };
enum TensorField : uint8_t {
  kDtype = 1,
  kShape = 2,
  kContent = 4,
  kFloatVal = 5,
  kDoubleVal = 6,
  kIntVal = 7,
  kStringVal = 8,
  kScomplexVal = 9,
  kInt64Val = 10,
  kBoolVal = 11,
  kDcomplexVal = 12,
  kHalfVal = 13,
  kVariantVal = 15,
  kUint32Val = 16,
  kUint64Val = 17,
};

// TensorFlow's own limit.
constexpr size_t kMaxRank = 254;

Buffer FixedValues(std::string_view wire, int field, size_t width, const Buffer& file) {
  const std::vector<std::string_view> runs = RepeatedFixed(wire, field, width);
  if (runs.size() == 1) return file.Part(runs[0]);
  std::string bytes;
  for (std::string_view run : runs) bytes += run;
  return Buffer(std::move(bytes));
}

// Each value is cut to the element's size; a 16-bit float is stored as the integer of its bits.
Buffer VarintValues(std::string_view wire, int field, DType dtype) {
  const size_t width = SizeOf(dtype);
  std::string bytes;
  const auto append = [&](uint64_t value) {
    if (dtype == DType::kBool) value = value != 0 ? 1 : 0;
    bytes.append(reinterpret_cast<const char*>(&value), width);
  };
  for (Fields fields(wire); fields.Next();) {
    if (fields.IsVarint(field)) append(fields.integer());
    if (!fields.IsBytes(field)) continue;
    for (std::string_view packed = fields.bytes(); !packed.empty();) append(TakeVarint(packed));
  }
  return Buffer(std::move(bytes));
}

// The elements in the *_val field that belongs to `dtype`.
Buffer ListedValues(std::string_view wire, DType dtype, const Buffer& file) {
  switch (dtype) {
    case DType::kFloat32:
      return FixedValues(wire, kFloatVal, sizeof(float), file);
    case DType::kFloat64:
      return FixedValues(wire, kDoubleVal, sizeof(double), file);
    case DType::kComplex64:
      return FixedValues(wire, kScomplexVal, sizeof(float), file);
    case DType::kComplex128:
      return FixedValues(wire, kDcomplexVal, sizeof(double), file);
    case DType::kFloat16:
    case DType::kBFloat16:
      return VarintValues(wire, kHalfVal, dtype);
    case DType::kBool:
      return VarintValues(wire, kBoolVal, dtype);
    case DType::kInt64:
      return VarintValues(wire, kInt64Val, dtype);
    case DType::kUInt32:
      return VarintValues(wire, kUint32Val, dtype);
    case DType::kUInt64:
      return VarintValues(wire, kUint64Val, dtype);
    default:
      return VarintValues(wire, kIntVal, dtype);
  }
}

void CheckPaddedSize(int64_t listed, int64_t count) {
  if (count <= Tensor::kMaxMaterialized) return;
  Refuse(Code::kLimitExceeded,
         Cat("a constant lists ", listed, " values for ", count, " elements; at most ",
             Tensor::kMaxMaterialized, " can be filled in"));
}

// As in TensorFlow, values past the last element are ignored, and the last value fills the rest.
Tensor NumbersFromList(DType dtype, const Ints& dims, int64_t count, const Buffer& values) {
  const int64_t width = SizeOf(dtype);
  const int64_t listed = std::min(static_cast<int64_t>(values.size()) / width, count);
  const std::string_view bytes = values.bytes().substr(0, listed * width);
  if (listed == count) return Tensor::View(dtype, dims, values.Part(bytes));
  if (listed == 0) return Tensor::Zeros(dtype, dims);
  if (listed == 1) return Tensor::View(dtype, {}, values.Part(bytes)).BroadcastTo(dims);
  CheckPaddedSize(listed, count);
  std::string padded(bytes);
  padded.resize(count * width);
  for (int64_t i = listed; i < count; ++i) {
    std::memcpy(&padded[i * width], &bytes[(listed - 1) * width], width);
  }
  return Tensor::View(dtype, dims, Buffer(std::move(padded)));
}

Tensor StringsFromList(const Ints& dims, int64_t count, std::string_view wire) {
  const std::vector<std::string_view> listed = RepeatedBytes(wire, kStringVal);
  if (listed.empty()) return Tensor::Zeros(DType::kString, dims);
  std::vector<std::string> values(listed.begin(), listed.end());
  if (std::ssize(values) >= count) {
    values.resize(count);
    return Tensor::FromStrings(dims, std::move(values));
  }
  const int64_t last = std::ssize(values) - 1;
  const Tensor distinct = Tensor::FromStrings({last + 1}, std::move(values));
  if (last == 0) return distinct.Reshaped({}).BroadcastTo(dims);
  CheckPaddedSize(last + 1, Product({count, std::ssize(listed.back()) + 32}));
  Ints positions = Iota(0, last);
  positions.resize(count, last);
  return distinct.Take(dims, positions);
}

// The lengths of all strings as varints, and then their bytes.
Tensor StringsFromContent(const Ints& dims, int64_t count, std::string_view content) {
  std::vector<uint64_t> lengths;
  while (std::ssize(lengths) < count) lengths.push_back(TakeVarint(content));
  std::vector<std::string> values;
  for (uint64_t length : lengths) {
    if (length > content.size()) break;
    values.emplace_back(content.substr(0, length));
    content.remove_prefix(length);
  }
  if (values.size() != lengths.size() || !content.empty()) {
    Refuse(Code::kMalformedModel, "the lengths in a string constant do not match its content");
  }
  return Tensor::FromStrings(dims, std::move(values));
}

}  // namespace

Shape ReadShape(std::string_view wire) {
  Ints sizes;
  for (Fields fields(wire); fields.Next();) {
    if (fields.IsVarint(kUnknownRank) && fields.integer() != 0) return {};
    if (fields.IsBytes(kDim)) sizes.push_back(IntField(fields.bytes(), kSize));
  }
  if (sizes.size() > kMaxRank) {
    Refuse(Code::kMalformedModel, Cat("a shape has ", sizes.size(), " dimensions"));
  }
  return Shape::Of(sizes);
}

Ints ReadStaticShape(std::string_view wire) {
  const Shape shape = ReadShape(wire);
  if (!shape.is_static()) {
    Refuse(Code::kMalformedModel, Cat("a stored tensor has the open shape ", shape));
  }
  return shape.sizes();
}

DataType ReadTensorType(std::string_view wire) {
  return {static_cast<int>(IntField(wire, kDtype))};
}

Shape ReadTensorShape(std::string_view wire) { return ReadShape(BytesField(wire, kShape)); }

DType StoredType(DataType type) {
  const DType dtype = type.element();
  if (dtype == DType::kUnknown || dtype == DType::kHandle) {
    Refuse(Code::kUnsupportedForm, Cat("a stored tensor has the unsupported type ", type.name()));
  }
  return dtype;
}

Tensor ReadTensor(std::string_view wire, const Buffer& file) {
  const DType dtype = StoredType(ReadTensorType(wire));
  const Ints dims = ReadStaticShape(BytesField(wire, kShape));
  const int64_t count = Product(dims);
  if (count == 0) return Tensor::Zeros(dtype, dims);
  const std::string_view content = BytesField(wire, kContent);
  if (dtype == DType::kString) {
    return content.empty() ? StringsFromList(dims, count, wire)
                           : StringsFromContent(dims, count, content);
  }
  const int64_t byte_size = Product({count, SizeOf(dtype)});
  if (content.empty()) return NumbersFromList(dtype, dims, count, ListedValues(wire, dtype, file));
  if (std::ssize(content) != byte_size) {
    Refuse(Code::kMalformedModel, Cat("a constant of type ", ToString(dtype), " and shape ", dims,
                                      " holds ", content.size(), " bytes instead of ", byte_size));
  }
  return Tensor::View(dtype, dims, file.Part(content));
}

AttrValue::TensorList ReadTensorList(std::string_view wire, const Buffer& file) {
  const std::vector<std::string_view> variants = RepeatedBytes(wire, kVariantVal);
  if (variants.size() != 1 || ReadTensorShape(wire) != Shape::Scalar() ||
      BytesField(variants[0], kTypeName) != "tensorflow::TensorList") {
    Refuse(Code::kUnsupportedForm, "a constant of type variant holds something other than a list");
  }
  // Varints: the count of unset elements, their indices, the type and the maximum size. Then the
  // element shape.
  std::string_view metadata = BytesField(variants[0], kMetadata);
  std::vector<uint64_t> unset;
  for (uint64_t left = TakeVarint(metadata); left > 0; --left) {
    unset.push_back(TakeVarint(metadata));
  }
  AttrValue::TensorList list;
  list.dtype = StoredType({static_cast<int>(TakeVarint(metadata))});
  TakeVarint(metadata);
  list.element_shape = ReadShape(metadata);

  const std::vector<std::string_view> tensors = RepeatedBytes(variants[0], kTensors);
  auto next_unset = unset.begin();
  auto next_tensor = tensors.begin();
  for (size_t i = 0; i < unset.size() + tensors.size(); ++i) {
    if (next_unset != unset.end() && *next_unset == i) {
      list.elements.emplace_back();
      ++next_unset;
      continue;
    }
    if (next_tensor == tensors.end() || ReadTensorType(*next_tensor).element() != list.dtype) {
      Refuse(Code::kMalformedModel, "the elements of a constant list do not match its description");
    }
    list.elements.emplace_back(ReadTensor(*next_tensor++, file));
  }
  return list;
}

}  // namespace thaw::tf
