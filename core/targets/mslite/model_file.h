// A program as the FlatBuffer that MindSpore Lite loads.
#pragma once

#include "core/targets/file_image.h"
#include "core/targets/mslite/program.h"

namespace thaw::mslite {

// The tables come first, and the weights, still unread, after them. Refuses a file past 2 GB.
FileImage LayOut(const Program& program);

}  // namespace thaw::mslite
