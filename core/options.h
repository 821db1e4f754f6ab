// ConvertOptions as each stage takes them.
#pragma once

#include "core/convert.h"
#include "core/targets/onnx/target.h"
#include "core/tf_parser/import.h"

namespace thaw {

// Each refuses options that are wrong in themselves.
tf::OpenOptions OpenOptionsOf(const v1::ConvertOptions& options, const Environment& environment);
tf::ImportOptions ImportOptionsOf(const v1::ConvertOptions& options,
                                  const Environment& environment);
onnx::TargetOptions TargetOptionsOf(const v1::ConvertOptions& options);

// The operator domains that extra_domains may name.
std::vector<std::string> KnownExtraDomains();

}  // namespace thaw
