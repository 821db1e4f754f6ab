# Other builds compile the target too, so that it keeps up with the core.
if(THAW_SANITIZE MATCHES "fuzzer")
  add_executable(fuzz_model fuzz_model.cc)
  target_link_options(fuzz_model PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzz_model OBJECT fuzz_model.cc)
endif()
target_compile_options(fuzz_model PRIVATE ${THAW_WARNINGS})
target_link_libraries(fuzz_model PRIVATE thaw_job)
