# Free of gRPC, so that a fuzzer takes a request the whole way.
thaw_library(thaw_job INTERNAL USES thaw_core thaw_worker_protos PRIVATE thaw_pool)
