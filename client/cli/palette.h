// Colours on a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace thaw::cli {

// Whether `descriptor` is a terminal that understands escape sequences.
bool IsCapableTerminal(int descriptor);

class Palette {
 public:
  // The values are those of the terminal.
  enum class Colour : uint8_t { kRed = 31, kGreen = 32, kYellow = 33, kCyan = 36 };

  // Has colours if `descriptor` is such a terminal, unless NO_COLOR is set to something.
  explicit Palette(int descriptor);

  std::string operator()(Colour colour, std::string_view text) const;

 private:
  bool has_colours_;
};

}  // namespace thaw::cli
