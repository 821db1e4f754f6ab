add_library(thaw_tf_protos STATIC graph.proto saved_model.proto)
protobuf_generate(TARGET thaw_tf_protos)
target_include_directories(thaw_tf_protos SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(thaw_tf_protos PUBLIC protobuf::libprotobuf)
