find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
file(GLOB generator_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/codegen/*.py)

# Writes the part of a binding that comes from the op registry. `file` is one of the results.
function(ndforge_generate language folder file)
  add_custom_command(OUTPUT ${folder}/${file}
    COMMAND Python::Interpreter -m tools.codegen ${language} $<TARGET_FILE:ndforge> ${folder}
    DEPENDS ndforge ${generator_sources}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  add_custom_target(${language}_binding ALL DEPENDS ${folder}/${file})
  if(NDFORGE_CUDA)
    add_dependencies(${language}_binding ndforge_cuda)
  endif()
endfunction()

if(NDFORGE_DEVELOPER)
  ndforge_generate(csharp ${PROJECT_BINARY_DIR}/generated Ops.g.cs)
endif()
add_subdirectory(python)
