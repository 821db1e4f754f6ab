// The server's log: one JSON object a line, on standard error.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace thaw::server {

enum class Level : uint8_t { kInfo, kError };

using LogFields = std::vector<std::pair<const char*, std::variant<std::string, double>>>;

// Thread-safe. Text may hold any bytes; fields with empty text are left out.
void Log(Level level, std::string_view message, const LogFields& fields = {});

}  // namespace thaw::server
