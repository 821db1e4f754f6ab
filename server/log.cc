#include "server/log.h"

#include <cstdio>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "core/base/text.h"

namespace thaw::server {

void Log(std::string_view text) {
  const std::string time =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
  std::fputs(Cat(time, " ", Escaped(text), "\n").c_str(), stderr);
}

}  // namespace thaw::server
