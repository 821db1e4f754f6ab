#include "core/base/text.h"

#include <cstdint>

namespace thaw {
namespace {

// The length of the printable character that `bytes` starts with, or 0. RFC 3629 gives the ranges.
size_t PrintableLength(std::string_view bytes) {
  const auto in = [&](size_t index, uint8_t low, uint8_t high) {
    if (index >= bytes.size()) return false;
    const auto byte = static_cast<uint8_t>(bytes[index]);
    return byte >= low && byte <= high;
  };
  if (in(0, 0x20, 0x7e)) return 1;
  // C2 80 to C2 9F are control characters.
  if (in(0, 0xc2, 0xdf)) return in(1, in(0, 0xc2, 0xc2) ? 0xa0 : 0x80, 0xbf) ? 2 : 0;
  const uint8_t low = in(0, 0xe0, 0xe0) ? 0xa0 : (in(0, 0xf0, 0xf0) ? 0x90 : 0x80);
  const uint8_t high = in(0, 0xed, 0xed) ? 0x9f : (in(0, 0xf4, 0xf4) ? 0x8f : 0xbf);
  if (!in(1, low, high) || !in(2, 0x80, 0xbf)) return 0;
  if (in(0, 0xe0, 0xef)) return 3;
  return in(0, 0xf0, 0xf4) && in(3, 0x80, 0xbf) ? 4 : 0;
}

}  // namespace

std::string Escaped(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const size_t length = PrintableLength(bytes);
    if (length == 0) {
      absl::StrAppend(&text, "\\x", absl::Hex(static_cast<uint8_t>(bytes[0]), absl::kZeroPad2));
    } else {
      text += bytes.substr(0, length);
    }
    bytes.remove_prefix(length == 0 ? 1 : length);
  }
  return text;
}

}  // namespace thaw
