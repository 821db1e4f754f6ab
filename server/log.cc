#include "server/log.h"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "core/base/text.h"

namespace thaw::server {

void Log(Level level, std::string_view message, const LogFields& fields) {
  nlohmann::ordered_json line;
  line["time"] = absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
  line["level"] = level == Level::kInfo ? "info" : "error";
  line["message"] = Escaped(message);
  for (const auto& [key, value] : fields) {
    if (const double* number = std::get_if<double>(&value)) {
      line[key] = *number;
    } else if (const auto& text = std::get<std::string>(value); !text.empty()) {
      line[key] = Escaped(text);
    }
  }
  std::fputs((line.dump() + "\n").c_str(), stderr);
}

}  // namespace thaw::server
