// The server's log, on standard error.
#pragma once

#include <string_view>

namespace thaw::server {

// One line, after the time. Thread-safe; `text` may hold a caller's names.
void Log(std::string_view text);

}  // namespace thaw::server
