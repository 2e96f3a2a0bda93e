find_package(tensorvet REQUIRED)
tensorvet_add_fuzzer(fuzzer SOURCES plugin.c LIBRARIES kernels::kernel OP is_contiguous
                     KNOWN known.json CASES 20000)
tensorvet_add_fuzzer(reference IMPL cpu CASES 100)
tensorvet_add_conformance_test(against_itself IMPL fuzzer_plugin BASELINE fuzzer_plugin
                               OP is_contiguous)
