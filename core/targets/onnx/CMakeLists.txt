thaw_library(thaw_onnx FOLDERS ops USES thaw_ir absl::status absl::statusor
             PRIVATE absl::flat_hash_map absl::flat_hash_set Threads::Threads)
thaw_gather_tables(thaw_onnx FILES ops/*.cc NAMESPACE thaw::onnx HEADER core/targets/onnx/emitter.h
                   TYPE Lowerings SUFFIX Lowerings FUNCTION AllLowerings)
