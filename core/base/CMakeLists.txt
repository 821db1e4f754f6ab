find_library(THAW_ISAL isal REQUIRED)

thaw_library(thaw_base
  USES absl::status absl::statusor absl::strings Threads::Threads
  PRIVATE ${THAW_ISAL})
