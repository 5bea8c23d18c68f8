# The CUDA backend's own source, compiled for the host over a mock runtime. Tests load it through
# NDFORGE_CUDA_LIBRARY where there is no GPU.
add_library(ndforge_cuda_on_host MODULE mock_runtime.cc ${NDFORGE_CUDA_SOURCES})
set_source_files_properties(${NDFORGE_CUDA_SOURCES} PROPERTIES LANGUAGE CXX)
target_compile_options(ndforge_cuda_on_host PRIVATE ${test_optimization} -fno-strict-aliasing)
target_link_libraries(ndforge_cuda_on_host PRIVATE ndforge_internal ndforge_cuda_headers
  ${CMAKE_DL_LIBS})
ndforge_self_contained(ndforge_cuda_on_host)
set_target_properties(ndforge_cuda_on_host PROPERTIES
  OUTPUT_NAME ndforge_cuda
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/testing)

# The backend loads this where it would load cuBLAS.
add_library(mock_cublas MODULE mock_cublas.cc cublas_abi_check.cc)
target_link_libraries(mock_cublas PRIVATE ndforge_internal ndforge_cuda_headers)
set_target_properties(mock_cublas PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/testing)
add_dependencies(ndforge_cuda_on_host mock_cublas)
# Beside the backend, so that a test can take it away. Under a sanitizer, $ORIGIN is the program's.
set(folder $<IF:$<BOOL:${NDFORGE_SANITIZER}>,$<TARGET_FILE_DIR:mock_cublas>,$ORIGIN>)
set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/cuda/cublas.cc PROPERTY
  COMPILE_DEFINITIONS NDFORGE_CUBLAS_LIBRARY="${folder}/$<TARGET_FILE_NAME:mock_cublas>")
