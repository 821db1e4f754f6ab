# How a folder becomes a library or a test program.

# The installed headers stand under this folder as they do under the top one.
set(THAW_INSTALL_INCLUDEDIR ${CMAKE_INSTALL_INCLUDEDIR}/thaw)

# thaw_export(thaw_NAME)
# Makes a library part of the CMake package, as thaw::NAME.
function(thaw_export target)
  string(REGEX REPLACE "^thaw_" "" name ${target})
  add_library(thaw::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(${target} INTERFACE cxx_std_20)
  install(TARGETS ${target} EXPORT thaw COMPONENT development
          INCLUDES DESTINATION ${THAW_INSTALL_INCLUDEDIR})
endfunction()

# thaw_library(NAME [INTERNAL] [FOLDERS sub...] [USES target...] [PRIVATE target...])
# The sources of the current folder and of its FOLDERS. It is installed, with the headers there,
# unless it is INTERNAL to a program.
function(thaw_library name)
  cmake_parse_arguments(ARG "INTERNAL" "" "FOLDERS;USES;PRIVATE" ${ARGN})
  list(TRANSFORM ARG_FOLDERS APPEND "/*.cc" OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS *.cc ${patterns})
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${name} PRIVATE ${THAW_WARNINGS})
  target_link_libraries(${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
  if(ARG_INTERNAL)
    return()
  endif()
  thaw_export(${name})
  file(RELATIVE_PATH here ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  foreach(folder . ${ARG_FOLDERS})
    file(GLOB headers CONFIGURE_DEPENDS ${folder}/*.h)
    install(FILES ${headers} DESTINATION ${THAW_INSTALL_INCLUDEDIR}/${here}/${folder}
            COMPONENT development)
  endforeach()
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

# thaw_gather_tables(TARGET FILES source... NAMESPACE ns HEADER file TYPE Table SUFFIX Ops FUNCTION f)
# Each source, foo_bar.cc say, defines `Table FooBarOps()`. This adds `std::vector<Table> f()`, which
# lists them all, so that a new family is one new file and nothing registers itself at start-up.
function(thaw_gather_tables target)
  cmake_parse_arguments(ARG "" "NAMESPACE;HEADER;TYPE;SUFFIX;FUNCTION" "FILES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_FILES})
  set(declarations "")
  set(calls "")
  foreach(source ${sources})
    cmake_path(GET source STEM stem)
    string(REPLACE "_" ";" words ${stem})
    set(name "")
    foreach(word ${words})
      string(SUBSTRING ${word} 0 1 initial)
      string(SUBSTRING ${word} 1 -1 rest)
      string(TOUPPER ${initial} initial)
      string(APPEND name ${initial}${rest})
    endforeach()
    string(APPEND declarations "${ARG_TYPE} ${name}${ARG_SUFFIX}();\n")
    string(APPEND calls "${name}${ARG_SUFFIX}(), ")
  endforeach()
  file(CONFIGURE OUTPUT ${ARG_FUNCTION}.cc @ONLY CONTENT [[
#include <vector>
#include "@ARG_HEADER@"
namespace @ARG_NAMESPACE@ {
@declarations@std::vector<@ARG_TYPE@> @ARG_FUNCTION@() { return {@calls@}; }
}
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${ARG_FUNCTION}.cc)
endfunction()
