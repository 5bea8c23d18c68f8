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
set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/c_api_wrap.cc)
# The C ABI has no classes, so there is nothing for a proxy module to add.
add_custom_command(OUTPUT ${wrapper}
  COMMAND ${SWIG_EXECUTABLE} -c++ -python -noproxy
    $<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror>
    -I${PROJECT_SOURCE_DIR}/include -o ${wrapper} ${CMAKE_CURRENT_SOURCE_DIR}/swig/c_api.i
  DEPENDS swig/c_api.i swig/parameters.i ${PROJECT_SOURCE_DIR}/include/c_api.h
  COMMAND_EXPAND_LISTS)
set_source_files_properties(${wrapper} PROPERTIES COMPILE_OPTIONS -w)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc swig/*.cc)
Python_add_library(_core MODULE WITH_SOABI ${sources} ${wrapper})
target_include_directories(_core PRIVATE native swig)
# The limited API has vectorcall from 3.12 on. Free-threaded builds, such as 313t, lack it.
if(Python_VERSION VERSION_GREATER_EQUAL 3.12 AND NOT Python_SOABI MATCHES "[0-9]t")
  target_compile_definitions(_core PRIVATE Py_LIMITED_API=0x030C0000)
  set_target_properties(_core PROPERTIES SUFFIX .abi3.so)
  # Python would prefer an extension that an earlier build made for its own version.
  file(REMOVE ${package}/_core.${Python_SOABI}.so)
endif()
# A type table of our own keeps other SWIG modules in the process from sharing types with this one.
target_compile_definitions(_core PRIVATE SWIG_TYPE_TABLE=ndforge)
# A vector that loads what was just stored in pieces stalls the processor.
target_compile_options(_core PRIVATE -fno-plt
  "$<$<CXX_COMPILER_ID:GNU>:-fno-tree-vectorize;-fno-tree-loop-distribute-patterns>")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # To clear a struct, GCC would use `rep stos`, which is slow to start.
  target_compile_options(_core PRIVATE $<$<CXX_COMPILER_ID:GNU>:-mstringop-strategy=libcall>)
endif()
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
list(JOIN modules "|" written)
install(DIRECTORY ${package}/ ${in_wheel} FILES_MATCHING
  REGEX "\\.pyi?$" REGEX "/(${written}|__pycache__)$" EXCLUDE)
if(NDFORGE_CUDA AND SKBUILD)
  install(TARGETS ndforge_cuda LIBRARY ${in_wheel})
endif()
