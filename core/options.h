// ConvertOptions as each stage takes them.
#pragma once

#include "core/convert.h"
#include "core/passes/pipeline.h"
#include "core/passes/scopes.h"
#include "core/passes/shrink.h"
#include "core/tf_parser/import.h"

namespace thaw {

// Each refuses options that are wrong in themselves.
tf::OpenOptions OpenOptionsOf(const v1::ConvertOptions& options, const Environment& environment);
tf::ImportOptions ImportOptionsOf(const v1::ConvertOptions& options,
                                  const Environment& environment);
ScopePatterns OutlineOf(const v1::ConvertOptions& options);
PipelineOptions PipelineOptionsOf(const v1::ConvertOptions& options);
ShrinkOptions ShrinkOptionsOf(const v1::ConvertOptions& options, const Environment& environment);

// Takes the file that verify_data names out of `source`, and gives its entries.
std::optional<std::vector<ModelFile>> TakeVerifyData(const v1::ConvertOptions& options,
                                                     const Environment& environment,
                                                     ModelSource& source);

}  // namespace thaw
