find_package(rapidcheck REQUIRED)

add_executable(tensorvet_properties properties.cpp ${PROJECT_SOURCE_DIR}/reference/cpu/plugin.cpp)
tensorvet_configure_reference(tensorvet_properties)
target_link_libraries(tensorvet_properties PRIVATE tensorvet::generators tensorvet_core
  tensorvet_reference tensorvet_reference_plugin_call rapidcheck GTest::gtest_main)
target_compile_options(tensorvet_properties PRIVATE -O0)
target_compile_definitions(tensorvet_properties PRIVATE
  DECLARATIONS="${PROJECT_SOURCE_DIR}/examples/operations/ops.json")
add_test(NAME fuzz.properties COMMAND tensorvet_properties)
set_tests_properties(fuzz.properties PROPERTIES
  LABELS fuzz ENVIRONMENT "RC_PARAMS=seed=1 max_success=2000")
