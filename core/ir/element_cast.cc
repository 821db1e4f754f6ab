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
#include "core/ir/vector_width.h"

#ifdef THAW_AVX2
#include <immintrin.h>
#endif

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

#ifdef THAW_AVX2
// These two convert whole vectors, to the bits that the portable loops give, and tell how many
// elements that was.
constexpr int64_t kLanes = 8;

THAW_AVX2 __m256 LoadLanes(const char* in, int64_t first) {
  return _mm256_loadu_ps(reinterpret_cast<const float*>(in + first * sizeof(float)));
}

THAW_AVX2 int64_t VectorsToFloat16(const char* in, char* out, int64_t count) {
  const __m256 payload = _mm256_castsi256_ps(_mm256_set1_epi32(0x003fffff));
  const __m256 quiet = _mm256_castsi256_ps(_mm256_set1_epi32(0x00400000));
  int64_t done = 0;
  for (; done + kLanes <= count; done += kLanes) {
    const __m256 x = LoadLanes(in, done);
    const __m256 is_nan = _mm256_cmp_ps(x, x, _CMP_UNORD_Q);
    const __m256 plain = _mm256_or_ps(_mm256_andnot_ps(_mm256_and_ps(is_nan, payload), x),
                                      _mm256_and_ps(is_nan, quiet));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out + done * 2),
                     _mm256_cvtps_ph(plain, _MM_FROUND_TO_NEAREST_INT));
  }
  return done;
}

// Saturates only upwards; packing does the rest.
THAW_AVX2 __m256i RoundLanes(const char* in, int64_t first) {
  const __m256 x = LoadLanes(in, first);
  const __m256 number = _mm256_and_ps(x, _mm256_cmp_ps(x, x, _CMP_ORD_Q));
  return _mm256_cvtps_epi32(_mm256_min_ps(number, _mm256_set1_ps(INT8_MAX)));
}

THAW_AVX2 int64_t VectorsToInt8(const char* in, char* out, int64_t count) {
  // Packing interleaves the halves of its operands.
  const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  int64_t done = 0;
  for (; done + 4 * kLanes <= count; done += 4 * kLanes) {
    const __m256i low = _mm256_packs_epi32(RoundLanes(in, done), RoundLanes(in, done + kLanes));
    const __m256i high =
        _mm256_packs_epi32(RoundLanes(in, done + 2 * kLanes), RoundLanes(in, done + 3 * kLanes));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + done),
                        _mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high), order));
  }
  return done;
}
#endif

}  // namespace

void RoundToInt8(const char* in, char* out, int64_t count) {
  int64_t done = 0;
#ifdef THAW_AVX2
  if (HasAvx2()) done = VectorsToInt8(in, out, count);
#endif
  for (; done < count; ++done) {
    out[done] =
        static_cast<char>(Narrow<int8_t>(std::rint(Load<float>(in + done * sizeof(float)))));
  }
}

void CastElements(DType from, const char* in, DType to, char* out, int64_t count) {
#ifdef THAW_AVX2
  if (from == DType::kFloat32 && to == DType::kFloat16 && HasAvx2()) {
    const int64_t done = VectorsToFloat16(in, out, count);
    in += done * SizeOf(from);
    out += done * SizeOf(to);
    count -= done;
  }
#endif
  if (IsFloat(from)) {
    CastThrough<double>(from, in, to, out, count);
  } else if (from == DType::kUInt64) {
    CastThrough<uint64_t>(from, in, to, out, count);
  } else {
    CastThrough<int64_t>(from, in, to, out, count);
  }
}

}  // namespace thaw
