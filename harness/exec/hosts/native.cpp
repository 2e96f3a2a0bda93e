// The worker for shared libraries: tensorvet-worker PLUGIN [KEY=VALUE]...

#include <unistd.h>

#include "exec/serve.hpp"

/// AddressSanitizer calls this before it reports, in the worker that is linked with it.
extern "C" TENSORVET_EXPORT void __asan_on_error() {
  tensorvet::note_memory_fault("makes an invalid access that AddressSanitizer reports");
}

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): it shows as a crash.
  tensorvet::become_worker();
  if (argc < 2) return 2;
  tensorvet::serve(tensorvet::load_plugin(argv[1], {argv + 2, argv + argc}), {fork, true});
}
