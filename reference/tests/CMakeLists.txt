add_executable(tensorvet_reference_test backward_test.cpp kernels_test.cpp validation_test.cpp)
tensorvet_configure_reference(tensorvet_reference_test)
target_link_libraries(tensorvet_reference_test
  PRIVATE tensorvet_reference_emulation GTest::gtest_main)
tensorvet_one_unit(tensorvet_reference_test)
target_compile_options(tensorvet_reference_test PRIVATE -O0)  # It halves the time to compile.
add_test(NAME reference.unit COMMAND tensorvet_reference_test)
set_tests_properties(reference.unit PROPERTIES LABELS reference)

# Runs the suite and a seeded fuzz run on a plug-in, with the KEY=VALUE options that follow. A SIMD
# target that the machine lacks is skipped.
function(tensorvet_test_reference name impl)
  list(TRANSFORM ARGN PREPEND "--option;" OUTPUT_VARIABLE options)
  set(tensorvet ${TENSORVET_BIN_DIR}/tensorvet)
  add_test(NAME reference.${name}.check COMMAND ${tensorvet} check --impl ${impl} ${options})
  add_test(NAME reference.${name}.fuzz
    COMMAND ${tensorvet} fuzz --impl ${impl} ${options} --op grid_sample --op grid_sample_backward
            --cases 24000 --seed 1 --out ${CMAKE_CURRENT_BINARY_DIR}/findings/${name})
  set_tests_properties(reference.${name}.check reference.${name}.fuzz
    PROPERTIES LABELS reference SKIP_RETURN_CODE 77)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(simd_targets avx512 avx2 sse4)
else()
  set(simd_targets baseline)
endif()
foreach(simd IN LISTS simd_targets ITEMS none)
  tensorvet_test_reference(cpu-${simd} cpu simd=${simd})
endforeach()
foreach(path IN ITEMS direct packed channels)
  tensorvet_test_reference(cpu-${path} cpu path=${path})
endforeach()
tensorvet_test_reference(cpu-threads cpu threads=2 parallel_threshold=0)
# On a busy machine, a thread that spins between calls takes the core from the one that it awaits.
set_tests_properties(reference.unit PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)

tensorvet_test_reference(cuda-emulation cuda-emulation)
tensorvet_test_reference(cuda-emulation-64-bit cuda-emulation index=64 max_blocks=1)
tensorvet_test_reference(cuda-emulation-general cuda-emulation kernel=general max_blocks=1)
