#include "core/ir/dtype.h"

#include <array>

namespace thaw {
namespace {

struct Facts {
  std::string_view name;
  int size;
  // Of the magnitude of an integer, or the significand of a float.
  int digits;
};

// In the order of DType.
constexpr auto kFacts = std::to_array<Facts>({
    {"unknown", 0, 0},
    {"bool", 1, 1},
    {"int8", 1, 7},
    {"int16", 2, 15},
    {"int32", 4, 31},
    {"int64", 8, 63},
    {"uint8", 1, 8},
    {"uint16", 2, 16},
    {"uint32", 4, 32},
    {"uint64", 8, 64},
    {"float16", 2, 11},
    {"bfloat16", 2, 8},
    {"float32", 4, 24},
    {"float64", 8, 53},
    {"complex64", 8, 24},
    {"complex128", 16, 53},
    {"string", 0, 0},
    {"handle", 0, 0},
});
static_assert(kFacts.size() == static_cast<size_t>(DType::kHandle) + 1);

const Facts& FactsOf(DType type) { return kFacts[static_cast<size_t>(type)]; }

}  // namespace

int SizeOf(DType type) { return FactsOf(type).size; }

bool HoldsAll(DType to, DType from) {
  if (to == from) return true;
  if (FactsOf(from).digits == 0 || FactsOf(to).digits < FactsOf(from).digits) return false;
  if (IsComplex(from)) return IsComplex(to);
  // float16 has more digits than bfloat16, but less range.
  if (IsFloat(from)) return to >= DType::kFloat32;
  return !(IsSigned(from) && IsUnsigned(to));
}

std::string_view ToString(DType type) { return FactsOf(type).name; }

std::optional<DType> ParseDType(std::string_view name) {
  for (size_t i = 0; i < kFacts.size(); ++i) {
    if (kFacts[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace thaw
