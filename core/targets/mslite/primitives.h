// The part of MindSpore Lite's schema that describes its operators.
#pragma once

#include <cstdint>
#include <string_view>

namespace thaw::mslite {

struct Primitive {
  std::string_view name;
  // Its place in the schema's union.
  uint8_t tag;
  // "name:kind" for each slot of its table, in order, with spaces between. The kinds are i8 (bools
  // and most enums), i32, i64, f32, the vectors i64s and f32s, text, and pairs: a table of rows of
  // two, given as one flat list.
  std::string_view fields;
};

const Primitive& PrimitiveNamed(std::string_view name);

// Values of the field "format".
inline constexpr int kNhwc = 1;

// Values of the field "activation_type".
namespace activation {
inline constexpr int kRelu = 1, kSigmoid = 2, kRelu6 = 3, kElu = 4, kLeakyRelu = 5, kSoftplus = 9,
                     kTanh = 10, kHardSwish = 12, kHardSigmoid = 13, kHardTanh = 16, kSwish = 18,
                     kGelu = 19;
}  // namespace activation

}  // namespace thaw::mslite
