add_subdirectory(${PROJECT_SOURCE_DIR}/protos/tensorflow ${PROJECT_BINARY_DIR}/protos/tensorflow)

# Static, because the shared libarchive brings 14 libraries with it, and loading them adds more than
# a millisecond to every run. Its zip reader needs the five that follow it.
set(format_libraries "")
foreach(library archive nettle lzma zstd bz2 z leveldb snappy)
  find_library(THAW_STATIC_${library} NAMES lib${library}.a REQUIRED)
  list(APPEND format_libraries ${THAW_STATIC_${library}})
endforeach()
find_library(THAW_ISAL isal REQUIRED)

thaw_library(thaw_tf_forms
  USES thaw_base thaw_ir
  PRIVATE thaw_tf_protos ${format_libraries} ${THAW_ISAL})
