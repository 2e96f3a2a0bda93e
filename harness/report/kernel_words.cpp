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
  return memory == kAllocation ? "memory from cudaMalloc" : "memory";
}

std::string thread_text(const KernelReport::Thread& thread) {
  return fmt::format("thread ({}) of block ({})", fmt::join(thread.thread, ", "),
                     fmt::join(thread.block, ", "));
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
      return fmt::format(
          "launches ({}) blocks of ({}) threads{}, which a device refuses",
          fmt::join(report.thread.block, ", "), fmt::join(report.thread.thread, ", "),
          report.size == 0 ? "" : fmt::format(" with {} bytes of shared memory", report.size));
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
