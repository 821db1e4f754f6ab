find_package(GTest CONFIG REQUIRED)

file(GLOB_RECURSE suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  if(NOT folder STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    add_subdirectory(${folder})
  endif()
endforeach()
