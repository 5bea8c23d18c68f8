# Checks that PROGRAM prints the same on each thread count and instruction set, on the CUDA backend
# compiled for the host, and on whatever this machine picks, which is a GPU if it has one.

function(run)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env ${ARGN} ${PROGRAM}
    OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  list(JOIN ARGN " " settings)
  message("${settings}\n  ${output}")
  if(DEFINED first AND NOT output STREQUAL first)
    message(FATAL_ERROR "The outputs differ.")
  endif()
  set(first "${output}" PARENT_SCOPE)
endfunction()

set(on_cpu --unset=NDFORGE_CUDA_LIBRARY CUDA_VISIBLE_DEVICES=)
run()
run(${on_cpu} NDFORGE_NUM_THREADS=1 NDFORGE_SIMD=avx512)
run(${on_cpu} NDFORGE_NUM_THREADS=2 NDFORGE_SIMD=avx2)
run(${on_cpu} NDFORGE_NUM_THREADS=7 NDFORGE_SIMD=baseline)
run(NDFORGE_CUDA_LIBRARY=${CUDA_ON_HOST})

# The published size of GPT-2 small.
if(NOT first MATCHES "^148 parameters, 124439808 values, checksum [0-9a-f]+\n$")
  message(FATAL_ERROR "That is not GPT-2 small.")
endif()
