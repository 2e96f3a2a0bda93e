#include <cstdlib>
#include <optional>

#include "emulation/runtime/grid.hpp"
#include "emulation/runtime/memory.hpp"

namespace tensorvet::emulation {
namespace {

/// Each allocation takes three of the process's mappings, of which there are about 65,000.
constexpr size_t kMaxLiveAllocations = 8192;

std::optional<KernelReport> stopped_for;

KernelReport with_thread(KernelReport report) {
  report.in_kernel = running_grid != nullptr;
  if (report.in_kernel) report.thread = current_thread();
  return report;
}

KernelReport report_on(const void* address) {
  if (stopped_for) return *stopped_for;
  const Unwatched unwatched;
  const Region* const region = address ? region_at(address) : nullptr;
  if (!region || !region->mapping) return with_thread({});
  return with_thread({.event = region->freed ? Event::kUseAfterFree : Event::kStrayAccess,
                      .memory = region->memory,
                      .address = reinterpret_cast<uintptr_t>(address),
                      .offset = static_cast<const std::byte*>(address) - region->start,
                      .size = static_cast<int64_t>(region->size)});
}

}  // namespace

void stop(KernelReport report) {
  side = Side::kRuntime;
  stopped_for = with_thread(report);
  std::abort();
}

}  // namespace tensorvet::emulation

const tensorvet::emulation::Link* tensorvet_emulation() {
  using namespace tensorvet::emulation;
  static const Link link{
      .size = sizeof(Link),
      .stream =
          [] {
            cudaStream_t stream = nullptr;
            cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
            return stream;
          }(),
      .begin_call =
          [](const Settings* given) {
            settings = *given;
            forget_declared();
            side = Side::kHost;
          },
      .declare =
          [](const void* start, size_t size, Memory memory) {
            const Entry entry;
            declare(start, size, memory);
          },
      .end_call =
          [] {
            side = Side::kRuntime;
            return live_allocations() > kMaxLiveAllocations;
          },
      .report = [](const void* address,
                   tensorvet::KernelReport* report) { *report = report_on(address); }};
  return &link;
}
