thaw_library(thaw_targets USES thaw_ir absl::status absl::statusor PRIVATE Threads::Threads)

file(GLOB formats CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(format ${formats})
  cmake_path(GET format PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
