# The libFuzzer targets: lib/tensorvet/fuzz-NAME for each operation, and for each reader of files.

find_package(nlohmann_json 3.10 REQUIRED)

set(sanitizers address,undefined,float-cast-overflow)
set(link_flags -fsanitize=fuzzer,${sanitizers})
set(instrumentation -O1 -gline-tables-only -fno-omit-frame-pointer
    -fsanitize=fuzzer-no-link,${sanitizers} -fno-sanitize-recover=all
    # These two add much code, and the sources have next to no casts that they could check.
    -fno-sanitize=vptr,function
    # It slows every comparison, and no operand is a copy of an input's bytes.
    -fno-sanitize-coverage=trace-cmp)
if(TENSORVET_FUZZING_ENGINE)
  separate_arguments(link_flags NATIVE_COMMAND "${TENSORVET_FUZZING_ENGINE}")
  set(instrumentation "")
endif()

function(tensorvet_instrument target)
  target_compile_options(${target} PRIVATE ${instrumentation} ${ARGN})
  # These are second builds of their sources, and clang-tidy need not see them twice.
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  tensorvet_one_unit(${target})
endfunction()

# Only the code under test is instrumented: the CPU reference, and the readers of files with the
# arithmetic on the shapes that they read. Generators, oracles and guards come from the driver.
tensorvet_add_cpu_reference(tensorvet_fuzz_reference OBJECT)
set_source_files_properties(${PROJECT_SOURCE_DIR}/reference/cpu/simd.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
tensorvet_instrument(tensorvet_fuzz_reference)

set(core ${PROJECT_SOURCE_DIR}/harness/core)
file(GLOB reader_sources CONFIGURE_DEPENDS ${core}/files/*.cpp)
add_library(tensorvet_fuzz_readers OBJECT ${reader_sources} ${core}/cases/tensor.cpp
            ${PROJECT_SOURCE_DIR}/harness/ops/declared/expression.cpp)
target_include_directories(tensorvet_fuzz_readers PRIVATE
  $<TARGET_PROPERTY:tensorvet_core,INCLUDE_DIRECTORIES>)
target_compile_definitions(tensorvet_fuzz_readers PRIVATE
  $<TARGET_PROPERTY:tensorvet_core,COMPILE_DEFINITIONS>)
target_link_libraries(tensorvet_fuzz_readers INTERFACE nlohmann_json::nlohmann_json)
# The driver has all of core as one object. The linker takes the definitions that it meets first.
target_link_options(tensorvet_fuzz_readers INTERFACE LINKER:--allow-multiple-definition)
tensorvet_instrument(tensorvet_fuzz_readers -O0)  # It halves the time to compile.

function(tensorvet_fuzzer name source)
  set(target tensorvet_fuzzer_${name})
  add_executable(${target} ${source})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/harness)
  target_compile_options(${target} PRIVATE -O1)
  target_link_libraries(${target} PRIVATE ${ARGN} tensorvet_fuzz_driver ${link_flags})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME fuzz-${name} RUNTIME_OUTPUT_DIRECTORY ${TENSORVET_LIB_DIR})
  install(TARGETS ${target} RUNTIME DESTINATION lib/tensorvet)
  add_dependencies(tensorvet_fuzzers ${target})
endfunction()

foreach(name IN LISTS operations)
  tensorvet_fuzzer(${name} select_operation.cpp tensorvet_fuzz_reference)
  target_compile_definitions(tensorvet_fuzzer_${name} PRIVATE TENSORVET_FUZZ_OPERATION="${name}")
endforeach()
set(readers case_reader expression_reader npy_reader)
foreach(name IN LISTS readers)
  tensorvet_fuzzer(${name} ${name}.cpp tensorvet_fuzz_readers)
endforeach()

if(TENSORVET_BUILD_TESTS)
  foreach(name IN LISTS operations readers)
    # New inputs go to the first folder, so that the seeds stay as they are.
    set(grown ${CMAKE_CURRENT_BINARY_DIR}/grown/${name})
    file(MAKE_DIRECTORY ${grown})
    add_test(NAME fuzz.${name} COMMAND tensorvet_fuzzer_${name} -seed=1 -runs=6000 ${grown}
                                       ${PROJECT_SOURCE_DIR}/corpus/seeds/${name})
    set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz)
  endforeach()
endif()
