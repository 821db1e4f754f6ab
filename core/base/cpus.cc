#include "core/base/cpus.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

namespace thaw {

int UsableCpus() {
  cpu_set_t allowed;
  int64_t cpus = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  // "QUOTA PERIOD", where a quota of "max" means none.
  std::ifstream limit("/sys/fs/cgroup/cpu.max");
  if (int64_t quota = 0, period = 0; limit >> quota >> period && period > 0) {
    cpus = std::min(cpus, (quota + period - 1) / period);
  }
  return static_cast<int>(std::max<int64_t>(cpus, 1));
}

}  // namespace thaw
