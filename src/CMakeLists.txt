# What all of the engine's code is compiled with, on the CPU and for CUDA.
add_library(ndforge_internal INTERFACE)
target_include_directories(ndforge_internal INTERFACE . ../include)
target_compile_definitions(ndforge_internal INTERFACE NDFORGE_VERSION="${PROJECT_VERSION}")
# The seeded bytes depend on the compiler never fusing a multiply with an add.
target_compile_options(ndforge_internal INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-fast-math;-fno-math-errno;-fno-trapping-math>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fvisibility=hidden;-ffunction-sections;-fdata-sections>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--expt-relaxed-constexpr>"
  # nvcc wrongly finds the parameter of a template lambda unused.
  "$<$<COMPILE_LANGUAGE:CUDA>:--diag-suppress=445>")

# Makes a library need only glibc, export only our prefixes, and stay loaded for its threads' sake.
function(ndforge_self_contained target)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--version-script=${exports},--gc-sections,--as-needed,-z,nodelete)
  if(NOT NDFORGE_SANITIZER)  # Whose functions are the program's.
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${exports})
endfunction()

# The engine is compiled once, for both libraries. What it needs is PUBLIC for their sake.
file(GLOB control_sources CONFIGURE_DEPENDS base/*.cc core/*.cc launch/*.cc autograd/*.cc
  registry/*.cc ops/*.cc ops/*/*.cc model/*.cc mxnet/*.cc)
file(GLOB other_sources CONFIGURE_DEPENDS cpu/*.cc io/*.cc c_api/*.cc)
add_library(ndforge_engine OBJECT ${control_sources} ${other_sources})
target_link_libraries(ndforge_engine PUBLIC
  ndforge_internal dlpack::dlpack fmt::fmt-header-only nlohmann_json::nlohmann_json
  Threads::Threads ${CMAKE_DL_LIBS})

function(ndforge_add_library target)
  add_library(${target} SHARED ${ARGN})
  add_library(ndforge::${target} ALIAS ${target})
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/../include>)
  target_link_libraries(${target} PRIVATE ndforge_engine)
  ndforge_self_contained(${target})
endfunction()

ndforge_add_library(ndforge)
file(STRINGS ../include/c_api.h abi_major REGEX "^#define NDF_ABI_MAJOR ")
string(REGEX MATCH "[0-9]+" abi_major "${abi_major}")
set_target_properties(ndforge PROPERTIES SOVERSION ${abi_major})

file(GLOB mxnet_sources CONFIGURE_DEPENDS mxnet/operators/*.cc c_api/mxnet/*.cc)
ndforge_add_library(mxnet ${mxnet_sources})
if(NOT NDFORGE_INSTALL AND NOT NDFORGE_DEVELOPER)
  set_target_properties(mxnet PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# Highway is used through its headers alone, for a few instruction sets.
target_include_directories(ndforge_engine SYSTEM PRIVATE
  $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(ndforge_engine PRIVATE HWY_HEADER_ONLY)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT NDFORGE_SANITIZER)
  target_compile_definitions(ndforge_engine PRIVATE "HWY_DISABLED_TARGETS=~(HWY_SSE2|HWY_AVX2|HWY_AVX3)")
  target_compile_options(ndforge_engine PRIVATE -mcx16 -Wno-psabi)
else()
  target_compile_definitions(ndforge_engine PRIVATE HWY_COMPILE_ONLY_STATIC)
endif()

# Loops over axes are too short to gain from vectors or library calls, and pay to set them up.
file(GLOB more_control_sources mxnet/operators/*.cc cpu/tiling.cc cpu/map.cc cpu/reduce.cc
  cpu/pairwise.cc)
list(APPEND control_sources ${more_control_sources})
set_source_files_properties(${control_sources} PROPERTIES
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fno-tree-vectorize;-fno-tree-loop-distribute-patterns>")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # To clear a struct, GCC would use `rep stos`, which takes longer to start than memset to finish.
  set_property(SOURCE ${control_sources} APPEND PROPERTY
    COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-mstringop-strategy=libcall>")
endif()

# Interleaves unrolled iterations, whose dependency chains are longer than a core can look past.
set_source_files_properties(cpu/sample_kernel.cc cpu/map_special.cc cpu/map_transcendental.cc
  cpu/pairwise_kernel.cc PROPERTIES
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")

if(NDFORGE_SANITIZER)
  # One instruction set, and a precompiled header, keep these builds short.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(ndforge_engine PUBLIC -march=haswell -maes)
  endif()
  target_compile_options(ndforge_engine PUBLIC -O1)
  foreach(target ndforge_engine mxnet)
    target_precompile_headers(${target} PRIVATE registry/registry.h)
  endforeach()
endif()
if(NDFORGE_SANITIZER STREQUAL address)
  # What guides the fuzzer. Tracing each comparison would slow the kernels tenfold.
  target_compile_options(ndforge_engine PUBLIC -fsanitize-coverage=inline-8bit-counters,pc-table)
  file(GLOB parsers io/*.cc model/plan*.cc registry/parse.cc)
  set_property(SOURCE ${parsers} APPEND PROPERTY COMPILE_OPTIONS -fsanitize-coverage=trace-cmp)
endif()

if(NDFORGE_COVERAGE)
  target_compile_options(ndforge_engine PUBLIC --coverage -O1 -fprofile-update=single)
  target_link_options(ndforge_engine PUBLIC --coverage)
  # With counters, GCC wrongly finds optional members uninitialized.
  set_property(SOURCE ${control_sources} ${mxnet_sources} APPEND PROPERTY COMPILE_OPTIONS -w)
endif()

file(GLOB NDFORGE_CUDA_SOURCES CONFIGURE_DEPENDS cuda/*.cc cuda/*.cu)
set(NDFORGE_CUDA_SOURCES ${NDFORGE_CUDA_SOURCES} PARENT_SCOPE)
if(NDFORGE_CUDA)
  add_library(ndforge_cuda MODULE ${NDFORGE_CUDA_SOURCES})
  target_link_libraries(ndforge_cuda PRIVATE ndforge_internal CUDA::cudart_static ${CMAKE_DL_LIBS})
  target_compile_options(ndforge_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all>)
  ndforge_self_contained(ndforge_cuda)
endif()
