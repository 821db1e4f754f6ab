// Models that come as zip, tar or gzip files.
#pragma once

#include "core/base/model_source.h"
#include "core/tf_parser/model.h"

namespace thaw::tf {

// The files in `archive`, as views of it or of the mapped scratch file. No entry's name ever
// reaches the disk. Refuses links, paths that leave the archive, damage, and sizes past the limits.
ModelSource Unpack(const ModelFile& archive, const OpenOptions& options);

}  // namespace thaw::tf
