# Compiler and linker settings for every target.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With paths relative to the top folder, checkouts in different folders share the cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_DEPEND=1
      CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime,time_macros ${CCACHE})
endif()

add_link_options(LINKER:--gc-sections LINKER:--as-needed)
find_program(LLD ld.lld)
if(LLD)
  # A program that was written through a mapping lies in small pages of the page cache, and so
  # starts half a millisecond later.
  add_link_options(-fuse-ld=lld LINKER:--no-mmap-output-file)
endif()

# Fused multiply-add would make the output's bytes depend on the CPU.
add_compile_options(-ffp-contract=off)

# GCC 12 reports these last ones falsely, from inside the standard containers.
set(THAW_WARNINGS
    -Wall -Wextra $<$<BOOL:${THAW_WERROR}>:-Werror> -Wno-missing-field-initializers -Wno-sign-compare
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized;-Wno-free-nonheap-object;-Wno-array-bounds;-Wno-stringop-overflow>")

if(THAW_SANITIZE)
  add_compile_options(-fsanitize=${THAW_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${THAW_SANITIZE})
endif()
