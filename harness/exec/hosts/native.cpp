// The worker for shared libraries: tensorvet-worker PLUGIN [KEY=VALUE]...

#include <unistd.h>

#include "exec/memory/fault_handler.hpp"
#include "exec/memory/sanitizers.hpp"
#include "exec/processes/serve.hpp"

// The sanitizers call these, in the worker that is linked with them.
extern "C" {
TENSORVET_EXPORT void __asan_on_error() { tensorvet::note_sanitizer_report(true); }
TENSORVET_EXPORT void __ubsan_on_report() { tensorvet::note_sanitizer_report(false); }
TENSORVET_EXPORT const char* __asan_default_options() { return tensorvet::kAsanOptions; }
TENSORVET_EXPORT const char* __ubsan_default_options() { return tensorvet::kUbsanOptions; }
}

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): it shows as a crash.
  tensorvet::become_worker();
  if (argc < 2) return 2;
  tensorvet::start_symbolizer();
  tensorvet::serve(tensorvet::load_plugin(argv[1], {argv + 2, argv + argc}), {fork, true});
}
