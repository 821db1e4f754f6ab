find_package(Eigen3 CONFIG REQUIRED)
find_library(THAW_RE2 NAMES libre2.a re2 NAMES_PER_DIR REQUIRED)

thaw_library(thaw_eval USES thaw_ir PRIVATE Eigen3::Eigen ${THAW_RE2})
# Eigen would else size its blocks, and so order its sums, by the caches of the CPU at hand.
target_compile_definitions(thaw_eval PRIVATE EIGEN_NO_CPUID)

file(GLOB families CONFIGURE_DEPENDS *.cc)
list(FILTER families EXCLUDE REGEX "/(evaluator|folder|kernel|list_kernels|matrix_product)\\.cc$")
thaw_gather_tables(thaw_eval FILES ${families} NAMESPACE thaw::eval HEADER core/eval/kernel.h
                   TYPE KernelTable SUFFIX Kernels FUNCTION AllKernelTables)
