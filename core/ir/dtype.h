// Element types.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace thaw {

enum class DType : uint8_t {
  kUnknown,  // The result of a node that could not be translated.
  kBool,     // One byte; any value but 0 is true.
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
  kString,
  kHandle,  // Stands for a variable, table or array while a graph is imported.
};

constexpr bool IsSigned(DType type) { return type >= DType::kInt8 && type <= DType::kInt64; }
constexpr bool IsUnsigned(DType type) { return type >= DType::kUInt8 && type <= DType::kUInt64; }
constexpr bool IsInteger(DType type) { return IsSigned(type) || IsUnsigned(type); }
constexpr bool IsFloat(DType type) { return type >= DType::kFloat16 && type <= DType::kFloat64; }
constexpr bool IsComplex(DType type) {
  return type == DType::kComplex64 || type == DType::kComplex128;
}

// The bytes of one element; 0 for a type that has no fixed size.
int SizeOf(DType type);

// Whether casting from `from` to `to` keeps every value.
bool HoldsAll(DType to, DType from);

// Such as "float32".
std::string_view ToString(DType type);
std::optional<DType> ParseDType(std::string_view name);

}  // namespace thaw
