function(tensorvet_worker target file_name)
  target_link_libraries(${target} PRIVATE tensorvet_exec)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${file_name}
    RUNTIME_OUTPUT_DIRECTORY ${TENSORVET_LIB_DIR} LIBRARY_OUTPUT_DIRECTORY ${TENSORVET_LIB_DIR})
  install(TARGETS ${target} RUNTIME DESTINATION lib/tensorvet LIBRARY DESTINATION lib/tensorvet)
  add_dependencies(tensorvet_runtime ${target})
endfunction()

add_executable(tensorvet_worker native.cpp)
tensorvet_worker(tensorvet_worker tensorvet-worker)
tensorvet_private_runtime(tensorvet_worker)

add_library(tensorvet_worker_python MODULE python.cpp)
tensorvet_worker(tensorvet_worker_python tensorvet-worker)
tensorvet_private_runtime(tensorvet_worker_python)

if(TENSORVET_HAVE_SANITIZERS)
  add_executable(tensorvet_worker_asan native.cpp)
  tensorvet_worker(tensorvet_worker_asan tensorvet-worker-asan)
  target_link_options(tensorvet_worker_asan PRIVATE -fsanitize=address,undefined)
  set_target_properties(tensorvet_worker_asan PROPERTIES ENABLE_EXPORTS ON)
endif()
