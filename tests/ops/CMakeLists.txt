find_package(nlohmann_json CONFIG REQUIRED)

add_executable(thaw-evaluate evaluate.cc)
target_compile_options(thaw-evaluate PRIVATE ${THAW_WARNINGS} -O0)
target_link_libraries(thaw-evaluate PRIVATE thaw_cli thaw_core thaw_passes nlohmann_json::nlohmann_json
                                            ${THAW_STATIC_RUNTIME})
