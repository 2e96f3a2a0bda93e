#pragma once

// What the CUDA emulation in a plug-in tells of a call that was stopped. Plug-ins that users have
// built fill this in, so its fields and values only grow, at their ends.

#include <algorithm>
#include <array>
#include <cstdint>

namespace tensorvet {

struct KernelReport {
  enum class Event : uint8_t {
    /// Nothing that the emulation knows of.
    kNone,
    /// An access at byte `offset` of the `size` bytes of some `memory`.
    kStrayAccess,
    kUseAfterFree,
    /// Host code uses device memory, or a kernel the host's.
    kWrongSide,
    /// The thread waits at a barrier that `other` never reaches.
    kBarrier,
    /// The same for a function of a warp. If `other` is the thread itself, its mask leaves it out.
    kWarpMask,
    // The next three are no faults by themselves, and stop a call only on request.
    /// `thread` holds the dimensions of the grid and the block, and `size` the dynamic shared
    /// bytes.
    /// If those are too many, `offset` holds the static ones.
    kRefusedLaunch,
    /// An access to what `other` has accessed, with a write among them and no barrier between.
    kRace,
    /// A read of `memory` that nothing has written.
    kUnwrittenRead,
    /// Like kRace, with earlier work on a stream that nothing has waited for.
    kStreamRace,
    /// An access at byte `offset` of some `memory`, whose address is no multiple of `size`.
    kMisaligned,
    /// The `operation` on the `operands` has no result in a signed integer of `size` bits.
    kOverflow,
    /// An access to a tensor by work that the call's stream has not waited for when the call ends.
    kLateAccess,
    /// The call has returned with the error of a refused launch unread.
    kUnreadError
  };
  enum class Memory : uint8_t {
    kUnknown,
    kTensor,
    kDescriptor,
    kShared,
    kAllocation,
    kLane,
    /// Any address that is not the device's.
    kHost,
    /// A tensor that PyTorch has allocated.
    kOwnTensor
  };
  struct Thread {
    std::array<uint32_t, 3> block;
    std::array<uint32_t, 3> thread;
  };

  Event event = Event::kNone;
  Memory memory = Memory::kUnknown;
  bool in_kernel = false;
  bool writes = false;
  Thread thread{};
  Thread other{};
  uintptr_t address = 0;
  int64_t offset = 0;
  int64_t size = 0;
  /// One of + - * /.
  char operation = 0;
  std::array<int64_t, 2> operands{};
  /// For a copy or the like, which runs later: the return address of the call that enqueued it.
  void* enqueued_at = nullptr;

  /// Whether the event is no fault, and only tells where one comes from.
  bool explains() const { return event >= Event::kRefusedLaunch && event <= Event::kStreamRace; }
  bool is_empty_launch() const {
    return event == Event::kRefusedLaunch &&
           std::ranges::count(thread.block, 0U) + std::ranges::count(thread.thread, 0U) != 0;
  }
};

}  // namespace tensorvet
