// A job, from its spooled model to its spooled result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "core/base/file.h"
#include "core/convert.h"
#include "thaw/worker/v1/job.pb.h"

namespace thaw::server {

// The model's spool, the result's spool and two scratch files.
inline constexpr size_t kFilesOfJob = 4;

worker::v1::Limits LimitsOfJob(const Limits& core, int64_t max_output_bytes);

// Fills in the outcome's files and summary.
absl::Status RunJob(const worker::v1::Job& job, std::vector<File> files, Listener& listener,
                    worker::v1::Outcome& outcome);

}  // namespace thaw::server
