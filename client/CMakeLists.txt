thaw_library(thaw_client USES thaw_base thaw_service_protos PRIVATE thaw_grpc)

add_subdirectory(cli)
