// The sizes past which a model is refused. They are far above real use; docs/diagnostics.md lists
// them.
#pragma once

#include <cstdint>

namespace thaw {

struct Limits {
  // Files in a model, and the bytes that an archive may unpack to.
  int64_t max_files = 10'000;
  int64_t max_unpacked_bytes = int64_t{64} << 30;
  // Nodes made in all, with functions inlined.
  int64_t max_nodes = 10'000'000;
  // Calls, branches and loops inside each other.
  int max_nesting = 100;
  // Bytes of constants computed while converting. Past this, the rest is left to the runtime.
  int64_t max_folded_bytes = int64_t{1} << 30;
  // Diagnostics reported; a last one counts the rest.
  int64_t max_diagnostics = 1'000;
};

}  // namespace thaw
