# What the runner's end-to-end tests load.

set(folder ${PROJECT_BINARY_DIR}/test-plugins)

function(tensorvet_misbehaving_plugin target file_name)
  add_library(${target} MODULE misbehaving.c)
  target_link_libraries(${target} PRIVATE tensorvet::plugin ${CMAKE_DL_LIBS})
  # An optimiser could drop the stray accesses.
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${file_name} LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

tensorvet_misbehaving_plugin(tensorvet_misbehaving misbehaving)

# It stands for the plug-ins that users built with release 1.
tensorvet_misbehaving_plugin(tensorvet_misbehaving_abi_1 misbehaving-abi-1)
target_include_directories(tensorvet_misbehaving_abi_1 BEFORE PRIVATE ../release1/include)
set_target_properties(tensorvet_misbehaving_abi_1 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(tensorvet_narrow MODULE narrow.c)
target_link_libraries(tensorvet_narrow PRIVATE tensorvet::plugin m)
target_compile_options(tensorvet_narrow PRIVATE -O1 -g)
set_target_properties(tensorvet_narrow PROPERTIES
  PREFIX "" OUTPUT_NAME narrow LIBRARY_OUTPUT_DIRECTORY ${folder})

# test_stacks.py builds it with each compiler. This target only puts it before the warnings.
add_library(tensorvet_located OBJECT located.c)
target_link_libraries(tensorvet_located PRIVATE tensorvet::plugin)
target_compile_options(tensorvet_located PRIVATE -UNDEBUG)

add_library(tensorvet_mock_cuda MODULE mock_cuda.c)
set_target_properties(tensorvet_mock_cuda PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${folder}/mock-cuda)
target_link_options(tensorvet_mock_cuda PRIVATE LINKER:-soname,libcuda.so.1)

add_library(tensorvet_own_heap MODULE own_heap.c)
target_link_libraries(tensorvet_own_heap PRIVATE tensorvet::plugin)
target_compile_options(tensorvet_own_heap PRIVATE -O0 -g -Wno-free-nonheap-object
                       $<$<C_COMPILER_ID:GNU>:-Wno-use-after-free>)
set_target_properties(tensorvet_own_heap PROPERTIES
  PREFIX "" OUTPUT_NAME own-heap LIBRARY_OUTPUT_DIRECTORY ${folder})
