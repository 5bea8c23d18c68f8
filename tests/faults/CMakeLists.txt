# Fault injection. It is a program of its own, since it replaces much of the C library.
file(GLOB topics CONFIGURE_DEPENDS *.cc)
add_executable(fault_test ${topics})
target_link_libraries(fault_test PRIVATE abi_main ndforge ${CMAKE_DL_LIBS})
target_compile_options(fault_test PRIVATE ${test_optimization})
# The loader calls these functions before any sanitizer has started.
set_source_files_properties(faults.cc PROPERTIES COMPILE_OPTIONS "-O1;-fno-sanitize=all")
add_dependencies(fault_test ndforge_cuda_on_host)

add_test(NAME faults.ops COMMAND fault_test --gtest_brief --gtest_filter=EveryOp*)
add_test(NAME faults.others COMMAND fault_test --gtest_brief --gtest_filter=-EveryOp*:FirstUse*)
add_test(NAME faults.first_use COMMAND fault_test --gtest_brief --gtest_filter=FirstUse*)
# A real driver's allocations are not ours to fail.
set_tests_properties(faults.ops faults.others faults.first_use PROPERTIES ENVIRONMENT_MODIFICATION
  "NDFORGE_CUDA_LIBRARY=set:$<TARGET_FILE:ndforge_cuda_on_host>")
