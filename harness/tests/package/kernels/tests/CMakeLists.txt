find_package(tensorvet REQUIRED)
tensorvet_add_fuzzer(fuzzer SOURCES plugin.c LIBRARIES kernels::kernel OP is_contiguous
                     KNOWN known.json CASES 20000 REGRESSIONS saved)
tensorvet_add_conformance_test(suite SOURCES plugin.c LIBRARIES kernels::kernel)
tensorvet_add_conformance_test(tuned SOURCES plugin.c LIBRARIES kernels::kernel)
target_compile_definitions(tuned_plugin PRIVATE TUNED)
tensorvet_add_fuzzer(reference IMPL cpu CASES 100)
tensorvet_add_conformance_test(against_itself IMPL suite_plugin BASELINE fuzzer_plugin
                               OP is_contiguous)
