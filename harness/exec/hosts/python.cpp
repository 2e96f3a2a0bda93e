// The worker as a library, which python/host loads with ctypes. A Python plug-in is thereby an
// ordinary one, and gets the same guarded memory.

#include "exec/invoker.hpp"
#include "exec/serve.hpp"

using tensorvet::Hello;
using tensorvet::Invoker;

extern "C" {

TENSORVET_EXPORT void tensorvet_host_begin() { tensorvet::become_worker(); }

TENSORVET_EXPORT void tensorvet_host_serve(const TensorvetPlugin* plugin, int (*fork)()) {
  tensorvet::serve(tensorvet::open_plugin(plugin, {}), {fork, false});
}

TENSORVET_EXPORT void tensorvet_host_fail(int no_device, const char* message, const char* hint) {
  const Hello hello{no_device ? Hello::State::kNoDevice : Hello::State::kFailed, message, hint};
  tensorvet::serve({.hello = hello}, {});
}

TENSORVET_EXPORT void* tensorvet_host_export(const TensorvetCall* call, size_t input,
                                             int versioned) {
  return Invoker::of(call).export_input(input, versioned != 0);
}

TENSORVET_EXPORT void tensorvet_host_name_exception(const TensorvetCall* call, const char* type) {
  Invoker::of(call).name_exception(type);
}

TENSORVET_EXPORT void tensorvet_host_add_frame(const TensorvetCall* call, const char* function,
                                               const char* file, int line) {
  Invoker::of(call).add_frame({function, file, line});
}

TENSORVET_EXPORT int tensorvet_host_trace_python(int signal) {
  return tensorvet::trace_python(signal);
}

TENSORVET_EXPORT void tensorvet_host_deliver(const TensorvetCall* call, const DLTensor* result) {
  Invoker::of(call).deliver(*result);
}
}
