#include <cstdio>
#include <cstdlib>
#include <optional>
#include <utility>

#include "emulation/runtime/grid.hpp"
#include "emulation/runtime/memory.hpp"
#include "emulation/runtime/races.hpp"
#include "emulation/runtime/streams.hpp"

namespace tensorvet::emulation {
namespace {

std::optional<KernelReport> stopped_for;
bool left_error = false;
cudaStream_t own_stream = nullptr;

KernelReport with_thread(KernelReport report) {
  report.in_kernel = running_grid != nullptr;
  if (report.in_kernel) report.thread = current_thread();
  if (running_work) report.enqueued_at = running_work->enqueued_at;
  return report;
}

KernelReport report_on(const void* address) {
  if (stopped_for) return *stopped_for;
  const Unwatched unwatched;
  if (!is_allocated_here(address)) return with_thread({});
  const Region* const region = region_at(address);
  return with_thread(
      report_of(region->freed ? Event::kUseAfterFree : Event::kStrayAccess, address, false));
}

void begin_call(const Settings* given) {
  {
    const Entry entry;
    settings = *given;
    forget_declared();
    forget_footprints();
    forget_reads();
    largest_fill = 0;
    has_unread_error = false;
    in_call = true;
  }
  side = Side::kHost;
}

void wait_for_caller() {
  const Entry entry;
  wait_for_nothing_but({own_stream, cudaStreamLegacy});
}

bool end_call() {
  {
    const Entry entry;
    wait_for_caller();
    if (pending_work != 0) withdraw_declared();
    wait_for_device();
    forget_order();
    left_error = has_unread_error;
    // It has been charged to this call, and would fail the next one too.
    if (left_error) cudaGetLastError();
    in_call = false;
  }
  side = Side::kRuntime;
  return has_too_many_allocations();
}

}  // namespace

void stop(KernelReport report) {
  side = Side::kRuntime;
  stopped_for = with_thread(report);
  if (!own_stream)
    std::fputs("The CUDA emulation has found a fault. Under tensorvet, it says which.\n", stderr);
  std::abort();
}

}  // namespace tensorvet::emulation

const tensorvet::emulation::Link* tensorvet_emulation() {
  using namespace tensorvet::emulation;
  static const Link link{
      .size = sizeof(Link),
      .stream = own_stream = create_stream(cudaStreamNonBlocking),
      .begin_call = begin_call,
      .declare =
          [](const void* start, size_t size, Memory memory) {
            const Entry entry;
            declare(start, size, memory);
          },
      .end_call = end_call,
      .report = [](const void* address,
                   tensorvet::KernelReport* report) { *report = report_on(address); },
      .takes_host_tensors = takes_host_tensors,
      .wait = wait_for_caller,
      .left_error = [] { return left_error; },
      .largest_fill = [] { return largest_fill; },
      .meet = meet,
      .wait_for_stream =
          [](void* stream) {
            const Entry entry;
            wait_for_nothing_but({static_cast<cudaStream_t>(stream)});
          },
      .wait_for_device =
          [] {
            const Entry entry;
            wait_for_device();
          }};
  return &link;
}
