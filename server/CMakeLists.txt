find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
# prometheus-cpp's CMake package demands libcurl for its push client, which is not used.
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)
find_library(CIVETWEB civetweb REQUIRED)

add_subdirectory(pool)
add_subdirectory(job)

thaw_library(thaw_server INTERNAL
  USES thaw_job thaw_pool
  PRIVATE thaw_grpc thaw_reflection absl::time CLI11::CLI11 nlohmann_json::nlohmann_json
          OpenSSL::SSL ${PROMETHEUS_CORE} ${CIVETWEB})
# Later gRPC deprecates the only way that Debian's has to reload certificates.
set_source_files_properties(tls.cc PROPERTIES COMPILE_OPTIONS -Wno-deprecated-declarations)

add_executable(thaw-server main.cc)
target_compile_options(thaw-server PRIVATE ${THAW_WARNINGS})
target_link_libraries(thaw-server PRIVATE thaw_server)
