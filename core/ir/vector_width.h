// Chooses vector instructions at run time, so that one binary serves every CPU. The choice is an
// ordinary branch: ifunc resolvers would run before a sanitizer has started. Private to core/ir.
#pragma once

#ifdef __x86_64__
#include <cpuid.h>

// For a function that is called only if HasAvx2().
#define THAW_AVX2 __attribute__((target("avx2,f16c")))
#endif

namespace thaw {

#ifdef THAW_AVX2
inline bool HasAvx2() {
  static const bool kHas = [] {
    unsigned unused = 0;
    unsigned features = 0;
    return __builtin_cpu_supports("avx2") &&
           __get_cpuid(1, &unused, &unused, &features, &unused) != 0 && (features & bit_F16C) != 0;
  }();
  return kHas;
}

template <typename Loop>
THAW_AVX2 __attribute__((flatten)) void WithAvx2(Loop loop) {
  loop();
}
#endif

// Runs `loop` as compiled for the widest vectors that the CPU has.
template <typename Loop>
void WithWidestVectors(Loop loop) {
#ifdef THAW_AVX2
  if (HasAvx2()) return WithAvx2(loop);
#endif
  loop();
}

}  // namespace thaw
