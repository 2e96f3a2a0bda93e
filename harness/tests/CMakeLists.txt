add_subdirectory(planted)
add_subdirectory(runner)
add_subdirectory(unit)

# Each of these folders drives the built command from outside.
foreach(folder IN ITEMS fuzzing reports release1)
  tensorvet_pytest(harness.${folder} ${folder})
endforeach()
foreach(folder IN ITEMS runner declared onnx_operators libraries package cuda)
  tensorvet_pytest(harness.${folder} ${folder} SLOW_PART)
endforeach()

add_library(tensorvet_kernels MODULE declared/kernels.c)
target_link_libraries(tensorvet_kernels PRIVATE tensorvet::plugin m)
target_compile_options(tensorvet_kernels PRIVATE -O1)
set_target_properties(tensorvet_kernels PROPERTIES
  PREFIX "" OUTPUT_NAME kernels LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-plugins)
