find_package(FlatBuffers REQUIRED)
thaw_library(thaw_mslite FOLDERS ops USES thaw_targets
             PRIVATE thaw_passes absl::flat_hash_map absl::flat_hash_set flatbuffers::flatbuffers)
thaw_gather_tables(thaw_mslite FILES ops/*.cc NAMESPACE thaw::mslite
                   HEADER core/targets/mslite/emitter.h
                   TYPE Lowerings SUFFIX Lowerings FUNCTION AllLowerings)
