add_executable(thaw-custom-translator custom_translator/main.cc)
target_compile_options(thaw-custom-translator PRIVATE ${THAW_WARNINGS})
target_link_libraries(thaw-custom-translator PRIVATE thaw_core)

# library/ is a project of its own. It is compiled here too, so that it keeps up with the headers.
add_library(library_example OBJECT library/main.cc)
target_compile_options(library_example PRIVATE ${THAW_WARNINGS})
target_link_libraries(library_example PRIVATE thaw::core thaw::client)
