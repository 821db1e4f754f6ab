// How one model's conversion ended.
#pragma once

#include <cstdint>
#include <string>

#include "thaw/v1/report.pb.h"

namespace thaw::cli {

enum ExitStatus : uint8_t { kDone = 0, kRefused = 1, kWrongUsage = 2, kServerUnavailable = 3 };

struct Outcome {
  // The paths, as they are shown.
  std::string model;
  std::string output;
  ExitStatus status = kDone;
  double seconds = 0;
  // After a failure, as far as the conversion got.
  v1::Report report;
};

}  // namespace thaw::cli
