find_package(GTest REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

# Only headers: cuRAND's compile for the host, so the tests need neither nvcc nor a driver.
find_path(NDFORGE_CUDA_INCLUDE_DIR curand_kernel.h REQUIRED
  HINTS ENV CUDA_HOME /usr/local/cuda
  PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
add_library(ndforge_cuda_headers INTERFACE)
target_include_directories(ndforge_cuda_headers SYSTEM INTERFACE
  ${NDFORGE_CUDA_INCLUDE_DIR} ${NDFORGE_CUDA_INCLUDE_DIR}/cccl)

# Tests take longer to optimize than to run, and under a sanitizer far longer.
set(test_optimization $<IF:$<BOOL:${NDFORGE_SANITIZER}>,-O0,-O1>)

add_subdirectory(cuda_on_host)
add_subdirectory(abi)
add_subdirectory(engine)
if(NOT NDFORGE_SANITIZER STREQUAL thread)
  add_subdirectory(faults)
  add_subdirectory(fuzz)
endif()

add_executable(same_bits same_bits/call.cc same_bits/main.cc)
target_link_libraries(same_bits PRIVATE ndforge)
target_compile_options(same_bits PRIVATE ${test_optimization})

# Built here too, so that it is kept working between releases.
add_executable(draw_row release/draw_row.cc)
target_link_libraries(draw_row PRIVATE ndforge)
