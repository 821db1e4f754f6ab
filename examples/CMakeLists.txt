add_executable(thaw-custom-translator custom_translator/main.cc)
target_compile_options(thaw-custom-translator PRIVATE ${THAW_WARNINGS})
target_link_libraries(thaw-custom-translator PRIVATE thaw_core)
