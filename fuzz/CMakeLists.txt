# tensorvet_fuzz_driver is one self-contained archive: LLVMFuzzerTestOneInput and all of the harness
# that it needs, uninstrumented. Any compiler builds it. To get a fuzzer, link it with sources that
# define tensorvet_plugin():
#
#   clang++ -fsanitize=fuzzer,address,undefined kernel.cpp libtensorvet_fuzz_driver.a -ldl
#
# That fuzzer runs each input as every operation, or as the one that $TENSORVET_OP names. To fix the
# operation at build time, add select_operation.cpp (installed in share/tensorvet/fuzz) with the
# definition TENSORVET_FUZZ_OPERATION="grid_sample". The driver also defines LLVMFuzzerInitialize,
# LLVMFuzzerCustomMutator, __asan_default_options and __ubsan_default_options.
add_library(tensorvet_fuzz_driver STATIC driver.cpp generators.cpp $<TARGET_OBJECTS:tensorvet_core>
            $<TARGET_OBJECTS:tensorvet_ops> $<TARGET_OBJECTS:tensorvet_exec>
            $<TARGET_OBJECTS:tensorvet_triage> $<TARGET_OBJECTS:tensorvet_report>)
add_library(tensorvet::fuzz_driver ALIAS tensorvet_fuzz_driver)
set_target_properties(tensorvet_fuzz_driver PROPERTIES EXPORT_NAME fuzz_driver)
target_include_directories(tensorvet_fuzz_driver PRIVATE ${PROJECT_SOURCE_DIR}/harness)
target_link_libraries(tensorvet_fuzz_driver PUBLIC tensorvet::plugin PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(tensorvet_fuzz_driver PRIVATE -O1)
install(FILES select_operation.cpp DESTINATION share/tensorvet/fuzz)
set_property(GLOBAL PROPERTY TENSORVET_SELECT_OPERATION
  ${CMAKE_CURRENT_SOURCE_DIR}/select_operation.cpp)

# <tensorvet/generators.hpp> is in the same archive.
add_library(tensorvet_generators INTERFACE)
add_library(tensorvet::generators ALIAS tensorvet_generators)
set_target_properties(tensorvet_generators PROPERTIES EXPORT_NAME generators)
target_link_libraries(tensorvet_generators INTERFACE tensorvet_fuzz_driver)
target_compile_features(tensorvet_generators INTERFACE cxx_std_17)
install(TARGETS tensorvet_fuzz_driver tensorvet_generators EXPORT tensorvetTargets
        ARCHIVE DESTINATION lib)

get_directory_property(operations DIRECTORY ${PROJECT_SOURCE_DIR}/harness/ops DEFINITION operations)

set(TENSORVET_FUZZING_ENGINE "" CACHE STRING
    "Link the fuzzers with this, and leave instrumentation to CMAKE_CXX_FLAGS, as OSS-Fuzz does")
if(TENSORVET_LIBFUZZER AND NOT TENSORVET_FUZZING_ENGINE)
  tensorvet_check_sanitizer(TENSORVET_HAVE_LIBFUZZER -fsanitize=fuzzer,address,undefined
    "extern \"C\" int LLVMFuzzerTestOneInput(const char*, unsigned long) { return 0; }")
endif()

# Empty where there is no libFuzzer.
add_custom_target(tensorvet_fuzzers ALL)
if(TENSORVET_FUZZING_ENGINE OR (TENSORVET_LIBFUZZER AND TENSORVET_HAVE_LIBFUZZER))
  include(Fuzzers.cmake)
endif()

if(TENSORVET_BUILD_TESTS)
  add_subdirectory(properties)
endif()
