#include "core/ir/element_cast.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "core/base/diagnostic.h"
#include "core/base/text.h"

namespace thaw {
namespace {

template <typename Visitor>
void WithElementType(DType dtype, Visitor visit) {
  switch (dtype) {
    case DType::kBool:
      return visit(std::type_identity<bool>());
    case DType::kInt8:
      return visit(std::type_identity<int8_t>());
    case DType::kInt16:
      return visit(std::type_identity<int16_t>());
    case DType::kInt32:
      return visit(std::type_identity<int32_t>());
    case DType::kInt64:
      return visit(std::type_identity<int64_t>());
    case DType::kUInt8:
      return visit(std::type_identity<uint8_t>());
    case DType::kUInt16:
      return visit(std::type_identity<uint16_t>());
    case DType::kUInt32:
      return visit(std::type_identity<uint32_t>());
    case DType::kUInt64:
      return visit(std::type_identity<uint64_t>());
    case DType::kFloat16:
      return visit(std::type_identity<Eigen::half>());
    case DType::kBFloat16:
      return visit(std::type_identity<Eigen::bfloat16>());
    case DType::kFloat32:
      return visit(std::type_identity<float>());
    case DType::kFloat64:
      return visit(std::type_identity<double>());
    default:
      Refuse(Code::kUnsupportedForm, Cat("a constant of type ", dtype, " is not a real number"));
  }
}

template <typename T>
auto Load(const char* from) {
  if constexpr (std::is_same_v<T, bool>) {
    return *from != 0;
  } else {
    T value;
    std::memcpy(static_cast<void*>(&value), from, sizeof(T));
    if constexpr (std::is_class_v<T>) {
      return static_cast<float>(value);
    } else {
      return value;
    }
  }
}

template <typename To, typename Wide>
To Narrow(Wide value) {
  if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<Wide>) {
    using Range = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<Wide>(Range::min())) return Range::min();
    return value >= static_cast<Wide>(Range::max()) ? Range::max() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

// Goes through a type that holds every value of `from`, which keeps the loops to a few dozen.
template <typename Wide>
void CastThrough(DType from, const char* in, DType to, char* out, int64_t count) {
  constexpr int64_t kRun = 512;
  std::array<Wide, kRun> wide;
  for (int64_t done = 0; done < count; done += kRun) {
    const int64_t run = std::min(kRun, count - done);
    WithElementType(from, [&]<typename T>(std::type_identity<T>) {
      const char* source = in + done * sizeof(T);
      for (int64_t i = 0; i < run; ++i) {
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number.
        wide[i] = static_cast<Wide>(Load<T>(source + i * sizeof(T)));
      }
    });
    WithElementType(to, [&]<typename T>(std::type_identity<T>) {
      char* target = out + done * sizeof(T);
      for (int64_t i = 0; i < run; ++i) {
        const T value = Narrow<T>(wide[i]);
        std::memcpy(target + i * sizeof(T), &value, sizeof(T));
      }
    });
  }
}

}  // namespace

void CastElements(DType from, const char* in, DType to, char* out, int64_t count) {
  if (IsFloat(from)) {
    CastThrough<double>(from, in, to, out, count);
  } else if (from == DType::kUInt64) {
    CastThrough<uint64_t>(from, in, to, out, count);
  } else {
    CastThrough<int64_t>(from, in, to, out, count);
  }
}

}  // namespace thaw
