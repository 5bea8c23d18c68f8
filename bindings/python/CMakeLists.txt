# Assembles the package in build/python: the modules here, the generated ones and the extension.
set(package ${PROJECT_BINARY_DIR}/python/ndforge)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ndforge ndforge/*.py*
  ndforge/py.typed)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ndforge/${module} ${package}/${module} SYMBOLIC)
endforeach()
ndforge_generate(python ${package} _ops.py)

find_package(SWIG 4.4 REQUIRED)
set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/core_wrap.cc)
add_custom_command(OUTPUT ${wrapper}
  COMMAND ${SWIG_EXECUTABLE} -c++ -std=c++20 -python -builtin -O -interface _core
    $<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror>
    -I${PROJECT_SOURCE_DIR}/include -o ${wrapper} ${CMAKE_CURRENT_SOURCE_DIR}/native/core.i
  COMMAND ${CMAKE_COMMAND} -Dwrapper=${wrapper}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/native/public_names.cmake
  DEPENDS native/core.i native/slots.i native/public_names.cmake
    ${PROJECT_SOURCE_DIR}/include/ndforge.hpp
  COMMAND_EXPAND_LISTS)
set_source_files_properties(${wrapper} PROPERTIES COMPILE_OPTIONS -w)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
Python_add_library(_core MODULE WITH_SOABI ${sources} ${wrapper})
target_include_directories(_core PRIVATE native)
# A type table of our own keeps other SWIG modules in the process from sharing types with this one.
target_compile_definitions(_core PRIVATE SWIG_TYPE_TABLE=ndforge)
# A vector that loads what was just stored in pieces stalls the processor.
target_compile_options(_core PRIVATE -fno-plt
  "$<$<CXX_COMPILER_ID:GNU>:-fno-tree-vectorize;-fno-tree-loop-distribute-patterns>")
target_link_libraries(_core PRIVATE ndforge dlpack::dlpack)
# libgcc stays shared: it must be the unwinder that glibc uses to end a thread.
target_link_options(_core PRIVATE -static-libstdc++
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map,--gc-sections)
set_target_properties(_core PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  INTERPROCEDURAL_OPTIMIZATION_RELEASE ON
  INSTALL_RPATH $ORIGIN
  LIBRARY_OUTPUT_DIRECTORY ${package})
add_dependencies(python_binding _core)

# The package looks for the libraries in its own folder, here as in a wheel.
get_target_property(abi_major ndforge SOVERSION)
set(libraries libndforge.so.${abi_major})
if(NDFORGE_CUDA)
  list(APPEND libraries libndforge_cuda.so)
endif()
foreach(library ${libraries})
  file(CREATE_LINK ../../lib/${library} ${package}/${library} SYMBOLIC)
endforeach()

# A wheel's contents, but for the modules here, which scikit-build-core adds by itself.
set(in_wheel DESTINATION ndforge COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS _core ndforge LIBRARY ${in_wheel} NAMELINK_SKIP)
install(DIRECTORY ${package}/ ${in_wheel} FILES_MATCHING
  REGEX "/(_abi|_ops|_op_methods|random|nn|init|optim)\\.pyi?$" PATTERN __pycache__ EXCLUDE)
if(NDFORGE_CUDA AND SKBUILD)
  install(TARGETS ndforge_cuda LIBRARY ${in_wheel})
endif()
