# Loading gRPC, protobuf and abseil as shared libraries takes as long as a small conversion. Where
# the packages have archives too, this points their targets at those. The server's OpenSSL and c-ares
# stay shared, so that the system's updates reach them.

option(THAW_STATIC_LIBRARIES "Link gRPC, protobuf and abseil statically" ON)

function(thaw_archive_of target result)
  set(${result} "" PARENT_SCOPE)
  get_target_property(type ${target} TYPE)
  if(type MATCHES "SHARED|UNKNOWN")
    get_target_property(library ${target} LOCATION)
    string(REGEX REPLACE "\\.so[.0-9]*$" ".a" archive ${library})
    if(EXISTS ${archive})
      set(${result} ${archive} PARENT_SCOPE)
    endif()
  endif()
endfunction()

thaw_archive_of(gRPC::grpc grpc_archive)
if(THAW_STATIC_LIBRARIES AND grpc_archive)
  get_directory_property(found_here IMPORTED_TARGETS)
  get_directory_property(found_above DIRECTORY ${PROJECT_SOURCE_DIR} IMPORTED_TARGETS)
  foreach(target ${found_here} ${found_above})
    if(target MATCHES "^(gRPC|absl|protobuf|ZLIB)::")
      thaw_archive_of(${target} archive)
      if(archive)
        set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${archive}
                                                   IMPORTED_CONFIGURATIONS "")
        foreach(configuration NONE RELEASE DEBUG)
          set_property(TARGET ${target} PROPERTY IMPORTED_LOCATION_${configuration})
        endforeach()
      endif()
    endif()
  endforeach()
  # RE2 as a shared library would bring in the shared C++ runtime.
  get_target_property(re2_libraries re2::re2 INTERFACE_LINK_LIBRARIES)
  list(TRANSFORM re2_libraries REPLACE "^(-l)?re2$" "-l:libre2.a")
  set_target_properties(re2::re2 PROPERTIES INTERFACE_LINK_LIBRARIES "${re2_libraries}")
  # The command mostly runs without a network, and loading these would be a fifth of its time.
  foreach(target OpenSSL::SSL OpenSSL::Crypto c-ares::cares)
    thaw_archive_of(${target} archive)
    list(APPEND network_archives ${archive})
  endforeach()
  set(THAW_NETWORK_ARCHIVES ${network_archives} PARENT_SCOPE)
  set(THAW_STATIC_RUNTIME -static-libstdc++ -static-libgcc PARENT_SCOPE)
endif()
