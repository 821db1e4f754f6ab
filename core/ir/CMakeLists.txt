find_package(Eigen3 CONFIG REQUIRED)

thaw_library(thaw_ir FOLDERS ops USES thaw_base PRIVATE absl::flat_hash_map absl::flat_hash_set Eigen3::Eigen)
thaw_gather_tables(thaw_ir FILES ops/*.cc NAMESPACE thaw HEADER core/ir/op_def.h
                   TYPE OpTable SUFFIX Ops FUNCTION OpTables)
# Every weight passes through these loops.
set_source_files_properties(strided.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
