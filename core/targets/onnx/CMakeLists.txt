thaw_library(thaw_onnx FOLDERS ops USES thaw_targets
             PRIVATE thaw_passes absl::flat_hash_map absl::flat_hash_set)
thaw_gather_tables(thaw_onnx FILES ops/*.cc NAMESPACE thaw::onnx HEADER core/targets/onnx/emitter.h
                   TYPE Lowerings SUFFIX Lowerings FUNCTION AllLowerings)
