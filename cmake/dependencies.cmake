# Finds what the engine is built from. The dependencies are used through their headers alone.
include(FetchContent)

find_package(Threads REQUIRED)

# Defines `target` from a release's headers, unless an installed copy or a parent project has.
# The download has a name of ours and its build files are not read, so a parent project remains
# free to fetch the same library.
function(ndforge_fetch_if_absent target repository commit include_folder)
  if(TARGET ${target})
    return()
  endif()
  cmake_path(GET repository FILENAME name)
  message(STATUS "ndforge: no recent ${name} is installed; using ${repository} at ${commit}")
  FetchContent_Declare(ndforge_${name}
    GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${commit} GIT_SUBMODULES ""
    SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(ndforge_${name})
  cmake_path(SET headers NORMALIZE ${ndforge_${name}_SOURCE_DIR}/${include_folder})
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${headers})
  target_compile_definitions(${target} INTERFACE ${ARGN})
endfunction()

find_package(hwy 1.4 QUIET)
ndforge_fetch_if_absent(hwy::hwy
  google/highway 2607d3b5b0113992fe84d3848859eae13b3b52c1 .)  # 1.4.0

find_package(fmt 12 QUIET)
ndforge_fetch_if_absent(fmt::fmt-header-only
  fmtlib/fmt 407c905e45ad75fc29bf0f9bb7c5c2fd3475976f include FMT_HEADER_ONLY=1)  # 12.1.0

find_package(nlohmann_json 3.11 QUIET)
ndforge_fetch_if_absent(nlohmann_json::nlohmann_json
  nlohmann/json 9cca280a4d0ccf0c08f47a99aa71d1b0e52f8d03 single_include)  # 3.11.3

# DLPack's CMake package says 0.6 in later releases too, so only the header tells them apart.
function(ndforge_check_dlpack is_accepted folder)
  file(STRINGS ${folder}/dlpack/dlpack.h lines REGEX "define DLPACK_M..OR_VERSION")
  string(REGEX MATCHALL "[0-9]+" numbers "${lines}")
  list(JOIN numbers . version)
  if(version VERSION_LESS 1.3 OR version VERSION_GREATER_EQUAL 2)
    set(${is_accepted} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_path(NDFORGE_DLPACK_INCLUDE_DIR dlpack/dlpack.h VALIDATOR ndforge_check_dlpack)
if(NDFORGE_DLPACK_INCLUDE_DIR AND NOT TARGET dlpack::dlpack)
  add_library(dlpack::dlpack INTERFACE IMPORTED)
  target_include_directories(dlpack::dlpack INTERFACE ${NDFORGE_DLPACK_INCLUDE_DIR})
endif()
ndforge_fetch_if_absent(dlpack::dlpack
  dmlc/dlpack 84d107bf416c6bab9ae68ad285876600d230490d include)  # 1.3
