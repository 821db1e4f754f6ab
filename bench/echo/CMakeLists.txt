add_executable(grpc_echo main.cc)
target_include_directories(grpc_echo PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(grpc_echo PRIVATE ${THAW_WARNINGS})
target_link_libraries(grpc_echo PRIVATE thaw_base thaw_grpc)
