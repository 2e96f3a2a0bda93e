// Limits a fuzzer to one operation. Compile it with -DTENSORVET_FUZZ_OPERATION='"grid_sample"'.

extern "C" const char tensorvet_fuzz_operation[] = TENSORVET_FUZZ_OPERATION;
