cmake_minimum_required(VERSION 3.22)
project(thaw VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "converter of TensorFlow models to ONNX and MindSpore Lite")

option(THAW_BUILD_TESTS "Build the C++ tests" ON)
# A newer compiler's warnings must not stop a user's build.
option(THAW_WERROR "Treat warnings as errors; on where CI is set" $ENV{CI})
set(THAW_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
include(cmake/targets.cmake)

find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
# Debian 12 has no CONFIG file for protobuf, and gRPC needs it found first.
find_package(Protobuf REQUIRED)

foreach(part protos core client server examples bench/echo)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()

include(cmake/install.cmake)
include(cmake/debian.cmake)

if(THAW_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
