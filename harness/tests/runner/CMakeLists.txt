# What the runner's end-to-end tests load.

set(folder ${PROJECT_BINARY_DIR}/test-plugins)

# The remaining arguments are options for the compiler.
function(tensorvet_test_plugin target file_name source)
  add_library(${target} MODULE ${source})
  target_link_libraries(${target} PRIVATE tensorvet::plugin m ${CMAKE_DL_LIBS})
  target_compile_options(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${file_name} LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

tensorvet_test_plugin(tensorvet_narrow narrow narrow.c -O1 -g)
# An optimiser could drop the stray accesses of these.
tensorvet_test_plugin(tensorvet_misbehaving misbehaving misbehaving.c -O0)
tensorvet_test_plugin(tensorvet_own_heap own-heap own_heap.c -O0 -g -Wno-free-nonheap-object
                      $<$<C_COMPILER_ID:GNU>:-Wno-use-after-free>)

# It stands for the plug-ins that users built with release 1.
tensorvet_test_plugin(tensorvet_misbehaving_abi_1 misbehaving-abi-1 misbehaving.c -O0)
target_include_directories(tensorvet_misbehaving_abi_1 BEFORE PRIVATE ../release1/include)
set_target_properties(tensorvet_misbehaving_abi_1 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# test_stacks.py builds it with each compiler. This target only puts it before the warnings.
add_library(tensorvet_located OBJECT located.c)
target_link_libraries(tensorvet_located PRIVATE tensorvet::plugin)
target_compile_options(tensorvet_located PRIVATE -UNDEBUG)

add_library(tensorvet_mock_cuda MODULE mock_cuda.c)
set_target_properties(tensorvet_mock_cuda PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${folder}/mock-cuda)
target_link_options(tensorvet_mock_cuda PRIVATE LINKER:-soname,libcuda.so.1)
