# How a folder becomes a library or a test program.

# thaw_library(NAME [FOLDERS sub...] [USES target...] [PRIVATE target...])
# The sources of the current folder and of its FOLDERS.
function(thaw_library name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;USES;PRIVATE" ${ARGN})
  list(TRANSFORM ARG_FOLDERS APPEND "/*.cc")
  file(GLOB sources CONFIGURE_DEPENDS *.cc ${ARG_FOLDERS})
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE ${THAW_WARNINGS})
  target_link_libraries(${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
endfunction()

# thaw_test(NAME target...)
# The sources of the current folder as one GoogleTest program. It links only the targets named, so
# a library that reaches outside its layer fails to link here.
function(thaw_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name} ${sources})
  # Optimising tests costs more time than it saves.
  target_compile_options(${name} PRIVATE ${THAW_WARNINGS} -O0)
  target_link_libraries(${name} PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
