// How much of the machine this process may use.
#pragma once

namespace thaw {

// The CPUs that the scheduler and the container's quota allow; at least 1.
int UsableCpus();

}  // namespace thaw
