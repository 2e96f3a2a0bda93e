#pragma once

// What all parts of the runtime share. One launch runs at a time, on one thread of the host.

#include <mutex>

#include "emulation/link.hpp"
#include "runtime_calls.h"

namespace tensorvet::emulation {

using Event = KernelReport::Event;
using Memory = KernelReport::Memory;

/// Whose loads and stores are being made.
enum class Side : uint8_t { kHost, kKernel, kRuntime };
/// Outside a call from the harness, nothing is watched.
inline Side side = Side::kRuntime;
inline Settings settings;
/// Between the harness's begin_call and end_call.
inline bool in_call = false;
/// For a PyTorch extension, whose tensors all lie on the CPU.
inline bool takes_host_tensors = false;
/// Whether the last error is that of a refused launch, and nothing has asked for it.
inline bool has_unread_error = false;

/// The linker may give the runtime the plug-in's instrumented copy of an inline function. While one
/// of these exists, such loads and stores are not watched.
class Unwatched {
 public:
  Unwatched() { side = Side::kRuntime; }
  ~Unwatched() { side = before_; }

 private:
  Side before_ = side;
};

/// For each function of the runtime that host code calls.
class Entry {
  static inline std::recursive_mutex mutex;
  std::lock_guard<std::recursive_mutex> lock_{mutex};
  Unwatched unwatched_;
};

/// Ends the process from the calling thread's own stack. The harness then asks for the report.
[[noreturn]] void stop(KernelReport report);
/// Whether the calling code is that of a kernel.
bool is_in_kernel();
KernelReport::Thread current_thread();
const Configuration& launch_in_progress();
const cudaDeviceProp& device_properties();

}  // namespace tensorvet::emulation
