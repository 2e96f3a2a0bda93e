#pragma once

// What limits the launches of one kernel.

#include "emulation/runtime/state.hpp"

namespace tensorvet::emulation {

struct Kernel {
  /// Of the __shared__ variables that it uses.
  int64_t static_bytes;
  /// In a block.
  int64_t most_threads;
  /// The most dynamic shared memory that a launch may have.
  int64_t dynamic_limit;
};

/// A function that `tensorvet build` has not compiled gets the limits of the device.
Kernel kernel_at(const void* address);
/// The address of the kernel that those threads run, which does nothing else in this one call.
const void* kernel_of(const Threads& threads);

}  // namespace tensorvet::emulation
