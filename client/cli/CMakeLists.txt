find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

thaw_library(thaw_cli INTERNAL USES thaw_base thaw_service_protos
             PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(thaw main.cc)
target_compile_options(thaw PRIVATE ${THAW_WARNINGS})
# Archives that come first leave the shared libraries after them unused.
target_link_libraries(thaw PRIVATE ${THAW_NETWORK_ARCHIVES} thaw_cli thaw_client thaw_core ${THAW_STATIC_RUNTIME})
