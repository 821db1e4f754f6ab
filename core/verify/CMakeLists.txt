thaw_library(thaw_verify USES thaw_ir thaw_passes PRIVATE thaw_eval absl::strings)
