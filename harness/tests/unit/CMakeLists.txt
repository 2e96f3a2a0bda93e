file(GLOB unit_tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(tensorvet_unit_test ${unit_tests})
target_link_libraries(tensorvet_unit_test PRIVATE tensorvet_run tensorvet_ops tensorvet_translate
                      tensorvet_export GTest::gtest_main)
target_compile_options(tensorvet_unit_test PRIVATE -O0 -ffp-contract=off)
target_compile_definitions(tensorvet_unit_test PRIVATE
  SUITE_FOLDER="${PROJECT_SOURCE_DIR}/conformance/cases"
  DECLARATIONS="${PROJECT_SOURCE_DIR}/harness/tests/declared/ops.json"
  TENSORVET_WORKER="${TENSORVET_LIB_DIR}/tensorvet-worker" TOY_PLUGIN="$<TARGET_FILE:tensorvet_toy>")
tensorvet_one_unit(tensorvet_unit_test)
add_test(NAME harness.unit COMMAND tensorvet_unit_test)
set_tests_properties(harness.unit PROPERTIES LABELS harness)

add_library(tensorvet_toy MODULE toy_plugin.cpp)
target_link_libraries(tensorvet_toy PRIVATE tensorvet::plugin)
target_compile_options(tensorvet_toy PRIVATE -O0)
add_dependencies(tensorvet_unit_test tensorvet_toy tensorvet_worker)
