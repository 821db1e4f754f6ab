find_library(SECCOMP seccomp REQUIRED)

# Free of gRPC, which ThreadSanitizer cannot see through.
thaw_library(thaw_pool INTERNAL USES thaw_base PRIVATE ${SECCOMP})
