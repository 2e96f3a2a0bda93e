#include "report/wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tensorvet {
namespace {

const char* memory_text(KernelReport::Memory memory) {
  using enum KernelReport::Memory;
  if (memory == kTensor) return "a tensor's data";
  if (memory == kDescriptor) return "a tensor's shape or strides";
  if (memory == kShared) return "shared memory";
  if (memory == kOwnTensor) return "a tensor that it has allocated";
  return memory == kAllocation ? "memory from cudaMalloc" : "memory";
}

std::string thread_text(const KernelReport::Thread& thread) {
  return fmt::format("thread ({}) of block ({})", fmt::join(thread.thread, ", "),
                     fmt::join(thread.block, ", "));
}

std::string shared_text(const KernelReport& launch) {
  if (launch.offset != 0) {
    return fmt::format(" with {} bytes of static and {} of dynamic shared memory", launch.offset,
                       launch.size);
  }
  return launch.size == 0 ? "" : fmt::format(" with {} bytes of shared memory", launch.size);
}

}  // namespace

std::string to_words(const KernelReport& report) {
  using enum KernelReport::Event;
  const char* const verb = report.writes ? "writes" : "reads";
  const char* const memory = memory_text(report.memory);
  switch (report.event) {
    case kStrayAccess:
      return fmt::format("{} outside {}: at byte {} of its {} bytes", verb, memory, report.offset,
                         report.size);
    case kUseAfterFree:
      return fmt::format("{} {} after it was freed", verb, memory);
    case kWrongSide:
      if (report.memory == KernelReport::Memory::kHost)
        return fmt::format("{} in a kernel at an address that is not on the device", verb);
      return report.in_kernel
                 ? fmt::format("{} {} in a kernel, though that lies on the host", verb, memory)
                 : fmt::format("{} {} on the host, though that lies on the device", verb, memory);
    case kBarrier:
      return fmt::format("waits at a barrier that thread ({}) never reaches",
                         fmt::join(report.other.thread, ", "));
    case kWarpMask:
      if (report.other.thread == report.thread.thread)
        return "calls a function of its warp with a mask that leaves it out";
      return fmt::format(
          "waits in a function of its warp for thread ({}), which never calls it with that mask",
          fmt::join(report.other.thread, ", "));
    case kRefusedLaunch:
      return fmt::format("launches ({}) blocks of ({}) threads{}, which a device refuses",
                         fmt::join(report.thread.block, ", "),
                         fmt::join(report.thread.thread, ", "), shared_text(report));
    case kUnreadError:
      return "returns with the error of a refused launch unread, which fails whoever asks next";
    case kMisaligned:
      return fmt::format("{} {} at a misaligned address: that of byte {} is no multiple of {}",
                         verb, memory, report.offset, report.size);
    case kOverflow:
      return fmt::format("overflows a signed integer of {} bits in a kernel{}", report.size,
                         report.size > 64 ? ""
                                          : fmt::format(": {} {} {}", report.operands[0],
                                                        report.operation, report.operands[1]));
    case kLateAccess:
      return fmt::format("{} {} after the call has ended, on a stream that nothing waits for", verb,
                         memory);
    case kStreamRace:
      return fmt::format("{} {} that earlier work on a stream uses too, with no wait for that work",
                         verb, memory);
    case kRace:
      return fmt::format("{} {} that {} uses too, with no barrier or atomic function to order them",
                         verb, memory, thread_text(report.other));
    case kUnwrittenRead:
      if (report.memory == KernelReport::Memory::kLane)
        return "shuffles from a lane that takes no part";
      return fmt::format("reads {} that nothing has written yet", memory);
    default:
      return {};
  }
}

std::string context_words(const KernelReport& report) {
  const std::string who = report.in_kernel ? "The emulated " + thread_text(report.thread) : "It";
  if (report.explains()) return fmt::format("{} {}.", who, to_words(report));
  return report.in_kernel ? fmt::format("This is in the emulated {}.", thread_text(report.thread))
                          : "";
}

}  // namespace tensorvet
