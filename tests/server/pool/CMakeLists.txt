add_executable(scripted_worker scripted_worker/main.cc)
target_link_libraries(scripted_worker PRIVATE thaw_pool)

thaw_test(pool_test thaw_pool)
target_compile_definitions(pool_test PRIVATE SCRIPTED_WORKER="$<TARGET_FILE:scripted_worker>")
add_dependencies(pool_test scripted_worker)
