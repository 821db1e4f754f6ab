#include "client/cli/palette.h"

#include <unistd.h>

#include "client/cli/option_values.h"
#include "core/base/text.h"

namespace thaw::cli {

bool IsCapableTerminal(int descriptor) {
  return isatty(descriptor) != 0 && Variable("TERM") != "dumb";
}

Palette::Palette(int descriptor)
    : has_colours_(IsCapableTerminal(descriptor) && Variable("NO_COLOR").empty()) {}

std::string Palette::operator()(Colour colour, std::string_view text) const {
  if (!has_colours_ || text.empty()) return std::string(text);
  return Cat("\x1b[", static_cast<int>(colour), "m", text, "\x1b[0m");
}

}  // namespace thaw::cli
