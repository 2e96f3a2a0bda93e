find_package(tensorvet REQUIRED)
tensorvet_add_fuzzer(fuzzer SOURCES plugin.c LIBRARIES kernels::kernel OP is_contiguous
                     KNOWN known.json CASES 20000)
tensorvet_add_fuzzer(reference IMPL cpu CASES 100)
