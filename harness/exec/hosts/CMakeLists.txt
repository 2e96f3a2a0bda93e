function(tensorvet_install_host target file_name)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${file_name}
    RUNTIME_OUTPUT_DIRECTORY ${TENSORVET_LIB_DIR} LIBRARY_OUTPUT_DIRECTORY ${TENSORVET_LIB_DIR})
  install(TARGETS ${target} RUNTIME DESTINATION lib/tensorvet LIBRARY DESTINATION lib/tensorvet)
  add_dependencies(tensorvet_runtime ${target})
endfunction()

function(tensorvet_worker target file_name)
  target_link_libraries(${target} PRIVATE tensorvet_exec)
  tensorvet_install_host(${target} ${file_name})
endfunction()

# What stands in for functions of the C library. It is C, so that preloading it brings no C++
# runtime into the interpreter.
add_library(tensorvet_signals OBJECT signals.c rebind.c)
add_library(tensorvet_allocator OBJECT allocator.c)
foreach(target IN ITEMS tensorvet_signals tensorvet_allocator)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/harness)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_compile_options(${target} PRIVATE -O2 -fno-builtin -fvisibility=hidden)
  target_link_libraries(${target} PUBLIC ${CMAKE_DL_LIBS})
endforeach()

add_executable(tensorvet_worker native.cpp)
tensorvet_worker(tensorvet_worker tensorvet-worker)
tensorvet_private_runtime(tensorvet_worker)
target_link_libraries(tensorvet_worker PRIVATE tensorvet_signals tensorvet_allocator)
set_target_properties(tensorvet_worker PROPERTIES ENABLE_EXPORTS ON)

add_library(tensorvet_worker_python MODULE python.cpp)
tensorvet_worker(tensorvet_worker_python tensorvet-worker)
tensorvet_private_runtime(tensorvet_worker_python)

add_library(tensorvet_worker_preload MODULE numpy_handler.c)
tensorvet_install_host(tensorvet_worker_preload tensorvet-worker-preload)
target_link_libraries(tensorvet_worker_preload PRIVATE tensorvet_signals tensorvet_allocator)
target_link_options(tensorvet_worker_preload PRIVATE LINKER:-Bsymbolic-functions)

if(TENSORVET_HAVE_SANITIZERS)
  add_executable(tensorvet_worker_asan native.cpp)
  tensorvet_worker(tensorvet_worker_asan tensorvet-worker-asan)
  target_link_libraries(tensorvet_worker_asan PRIVATE tensorvet_signals)
  target_link_options(tensorvet_worker_asan PRIVATE -fsanitize=address,undefined)
  set_target_properties(tensorvet_worker_asan PROPERTIES ENABLE_EXPORTS ON)
endif()
