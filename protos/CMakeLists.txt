# thaw_protos(NAME FILES proto... [USES target...]): generated messages, included as "thaw/v1/x.pb.h".
function(thaw_protos name)
  cmake_parse_arguments(ARG "" "" "FILES;USES" ${ARGN})
  add_library(${name} STATIC ${ARG_FILES})
  protobuf_generate(TARGET ${name} IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR})
  target_include_directories(${name} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf ${ARG_USES})
endfunction()

thaw_protos(thaw_protos FILES thaw/v1/options.proto thaw/v1/report.proto)
