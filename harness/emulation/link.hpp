#pragma once

// Between the harness and the emulation's runtime, which is linked into a plug-in. Plug-ins that
// users have built keep loading, so these structs only grow, at their ends.

#include <cstddef>

#include "emulation/kernel_report.hpp"

namespace tensorvet::emulation {

struct Settings {
  enum class Order : uint8_t { kAscending, kDescending, kShuffled };
  enum class Stop : uint8_t { kAtFaults, kAtRefusedLaunches, kAtRaces };

  /// Of the blocks of a grid, of the threads of a block, and of the streams.
  Order order = Order::kAscending;
  uint32_t seed = 0;
  /// Whether other threads run between a thread's read of an address and its write there, and
  /// whether work on a stream is put off until something waits for it.
  bool interrupts = true;
  uint8_t poison = 0xFF;
  Stop stop = Stop::kAtFaults;
};

struct Link {
  size_t size;
  void* stream;
  void (*begin_call)(const Settings* settings);
  /// Names a tensor's data, or its shape or strides, for the call at hand.
  void (*declare)(const void* start, size_t size, KernelReport::Memory memory);
  /// Returns whether so much has been allocated and never freed that the process should be
  /// replaced.
  bool (*end_call)();
  /// `address` is that of a signal, or null. Safe in a signal handler.
  void (*report)(const void* address, KernelReport* report);

  /// Whether its kernels take tensors that lie on the CPU, as those of a PyTorch extension do.
  bool takes_host_tensors;
  /// Waits for the work that the caller of a plug-in may expect: on its stream, and the default.
  void (*wait)();
  /// Of the call that has just ended: whether nothing has read the error of a refused launch, and
  /// the most bytes that it has allocated or set in one piece.
  bool (*left_error)();
  size_t (*largest_fill)();
  /// Names another extension's emulation in the same process, which may allocate its tensors.
  void (*meet)(const Link* other);
  /// Run the work that one stream waits for, and all work.
  void (*wait_for_stream)(void* stream);
  void (*wait_for_device)();
};

}  // namespace tensorvet::emulation

/// Only a plug-in with the emulation has this.
extern "C" __attribute__((visibility("default"))) const tensorvet::emulation::Link*
tensorvet_emulation();
