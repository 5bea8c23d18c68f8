# The parts of the bindings that come from the op registry.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
file(GLOB generator_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/codegen/*.py)

function(ndforge_generate kind output)
  add_custom_command(OUTPUT ${output}
    COMMAND Python::Interpreter -m tools.codegen ${kind} $<TARGET_FILE:ndforge> ${output}
    DEPENDS ndforge ${generator_sources}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

ndforge_generate(csharp ${PROJECT_BINARY_DIR}/generated/Ops.g.cs)
add_custom_target(bindings ALL DEPENDS ${PROJECT_BINARY_DIR}/generated/Ops.g.cs)
if(NDFORGE_CUDA)
  add_dependencies(bindings ndforge_cuda)
endif()
