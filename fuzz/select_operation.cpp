// Limits a fuzzer to one operation, or gives it a file of declarations. Compile it with
// -DTENSORVET_FUZZ_OPERATION='"grid_sample"', -DTENSORVET_FUZZ_DEFINE='"/path/ops.json"', or both.

#ifdef TENSORVET_FUZZ_OPERATION
extern "C" const char tensorvet_fuzz_operation[] = TENSORVET_FUZZ_OPERATION;
#endif
#ifdef TENSORVET_FUZZ_DEFINE
extern "C" const char tensorvet_fuzz_definition[] = TENSORVET_FUZZ_DEFINE;
#endif
