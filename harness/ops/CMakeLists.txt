# The list of operations. Each is a folder here that defines tensorvet::<name>::operation().
set(operations is_contiguous is_contiguous_as from_dlpack to_dlpack grid_sample
    grid_sample_backward)

set(DECLARATIONS "")
set(ENTRIES "")
file(GLOB sources CONFIGURE_DEPENDS common/*.cpp declared/*.cpp onnx/*.cpp)
foreach(name IN LISTS operations)
  file(GLOB own CONFIGURE_DEPENDS ${name}/*.cpp)
  list(APPEND sources ${own})
  string(APPEND DECLARATIONS "namespace ${name} {\nconst Operation& operation();\n}\n")
  string(APPEND ENTRIES "&${name}::operation(), ")
endforeach()
configure_file(operations.cpp.in operations.cpp @ONLY)

tensorvet_layer(ops ${sources} ${CMAKE_CURRENT_BINARY_DIR}/operations.cpp)
target_link_libraries(tensorvet_ops PUBLIC tensorvet_core)
