# thaw_protos(NAME FILES proto... [USES target...]): generated messages, included as "thaw/v1/x.pb.h".
function(thaw_protos name)
  cmake_parse_arguments(ARG "" "" "FILES;USES" ${ARGN})
  add_library(${name} STATIC ${ARG_FILES})
  protobuf_generate(TARGET ${name} IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR})
  target_include_directories(${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf ${ARG_USES})
endfunction()

thaw_protos(thaw_protos FILES thaw/v1/options.proto thaw/v1/report.proto)

find_package(gRPC CONFIG REQUIRED)
include(static_libraries.cmake)

# The service's messages stand apart from its stubs, so that workers are built without gRPC.
thaw_protos(thaw_service_protos FILES thaw/v1/converter_service.proto USES thaw_protos)
thaw_protos(thaw_worker_protos FILES thaw/worker/v1/job.proto USES thaw_service_protos)

add_library(thaw_grpc STATIC)
protobuf_generate(
  TARGET thaw_grpc LANGUAGE grpc
  PROTOS thaw/v1/converter_service.proto
  IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR}
  GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
  PLUGIN protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
target_link_libraries(thaw_grpc PUBLIC thaw_service_protos gRPC::grpc++)

foreach(library thaw_protos thaw_service_protos thaw_grpc)
  thaw_export(${library})
endforeach()
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/thaw/v1 DESTINATION ${THAW_INSTALL_INCLUDEDIR}/thaw
        COMPONENT development FILES_MATCHING PATTERN *.h)

# Reflection describes only the messages that are linked in, and gRPC's health service has none.
find_file(HEALTH_PROTO health.proto PATH_SUFFIXES share/grpc-proto/grpc/health/v1 REQUIRED)
cmake_path(GET HEALTH_PROTO PARENT_PATH health_folder)
add_custom_command(
  OUTPUT health.pb.h health.pb.cc
  COMMAND protobuf::protoc --cpp_out=. -I${health_folder} ${HEALTH_PROTO}
  DEPENDS ${HEALTH_PROTO})
add_library(thaw_reflection STATIC health.pb.cc)
target_link_libraries(thaw_reflection PUBLIC gRPC::grpc++_reflection)
