foreach(part base ir eval tf_parser passes verify targets)
  add_subdirectory(${part})
endforeach()

find_package(nlohmann_json CONFIG REQUIRED)
thaw_library(thaw_core FOLDERS report split USES thaw_protos thaw_base thaw_tf_parser
             PRIVATE thaw_passes thaw_verify thaw_onnx thaw_mslite $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
set_source_files_properties(capabilities.cc target.cc PROPERTIES COMPILE_DEFINITIONS THAW_VERSION="${PROJECT_VERSION}")
