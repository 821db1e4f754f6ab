thaw_library(thaw_passes USES thaw_ir thaw_eval PRIVATE absl::flat_hash_map absl::flat_hash_set)
