thaw_library(thaw_base USES absl::status absl::statusor absl::strings Threads::Threads)
