# find_package(thaw) gives thaw::core, which converts in the caller's process, and thaw::client,
# which calls a thaw-server.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(absl CONFIG)
find_dependency(Eigen3 CONFIG)
find_dependency(FlatBuffers)
find_dependency(Protobuf)
find_dependency(gRPC CONFIG)

include(${CMAKE_CURRENT_LIST_DIR}/thaw-targets.cmake)
