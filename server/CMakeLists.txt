find_package(CLI11 CONFIG REQUIRED)
# prometheus-cpp's CMake package demands libcurl for its push client, which is not used.
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)
find_library(CIVETWEB civetweb REQUIRED)

add_subdirectory(pool)

thaw_library(thaw_server
  USES thaw_pool thaw_core thaw_worker_protos
  PRIVATE thaw_grpc thaw_reflection absl::time CLI11::CLI11 ${PROMETHEUS_CORE} ${CIVETWEB})

add_executable(thaw-server main.cc)
target_compile_options(thaw-server PRIVATE ${THAW_WARNINGS})
target_link_libraries(thaw-server PRIVATE thaw_server)
