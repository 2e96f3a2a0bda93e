#include "exec/device/device.hpp"

#include <algorithm>
#include <cstring>

#include "core/verdicts/poison.hpp"

namespace tensorvet {
namespace {

/// The two placements run any two threads in both orders. The order follows from the case alone, so
/// that a failure recurs.
emulation::Settings schedule_of(const Request& request, Placement placement) {
  using enum emulation::Settings::Order;
  uint64_t mixed = 0;
  for (const Tensor& input : request.inputs) {
    for (const int64_t extent : input.shape) mixed = (mixed + extent + 1) * 0x9E3779B97F4A7C15;
  }
  const auto seed = static_cast<uint32_t>(mixed >> 32);
  const bool shuffles = seed % 4 == 0 && !placement.other_order;
  // An interruption lets the others read what a thread is about to overwrite, which hides a missing
  // barrier there. So a quarter of the cases have none, though never in both placements.
  const bool interrupts = seed / 4 % 4 != (placement.front ? 1 : 0);
  return {.order = placement.front != placement.other_order ? kDescending
                   : shuffles                               ? kShuffled
                                                            : kAscending,
          .seed = seed / 4,
          .interrupts = interrupts && !placement.other_order};
}

emulation::Link copy_of_link(const emulation::Link* link) {
  emulation::Link copy{};
  if (link) std::memcpy(&copy, link, std::min(link->size, sizeof copy));
  return copy;
}

}  // namespace

Device::Device(const LoadedPlugin& loaded)
    : type_(loaded.plugin.device_type == kDLCUDA ? kDLCUDA : kDLCPU),
      emulation_(copy_of_link(loaded.emulation)),
      driver_(type_ == kDLCUDA && !is_emulated() ? std::make_unique<CudaDriver>() : nullptr) {}

void* Device::stream() const {
  if (type_ == kDLCPU) return nullptr;
  return driver_ ? driver_->stream() : emulation_.stream;
}

void Device::begin_call(const Request& request, Placement placement) const {
  using enum emulation::Settings::Stop;
  if (!is_emulated()) return;
  emulation::Settings settings = schedule_of(request, placement);
  settings.poison = kInputPoisons[placement.other_poison];
  if (placement.watch == Placement::Watch::kLaunches) settings.stop = kAtRefusedLaunches;
  if (placement.watch == Placement::Watch::kRaces) settings.stop = kAtRaces;
  emulation_.begin_call(&settings);
}

void Device::declare(const void* start, size_t size, KernelReport::Memory memory) const {
  if (is_emulated() && runs_kernels()) emulation_.declare(start, size, memory);
}

void Device::catch_up() const {
  if (emulation_.wait) emulation_.wait();
}

void Device::catch_up_with(void* stream) const {
  emulation_.wait_for_stream ? emulation_.wait_for_stream(stream) : catch_up();
}

bool Device::finish_work() const {
  if (type_ != kDLCUDA || !emulation_.wait_for_device) return false;
  emulation_.wait_for_device();
  return true;
}

void Device::wait() const { driver_ ? driver_->synchronize() : check_cuda_contexts(); }

KernelReport Device::report(const void* address) const {
  KernelReport report;
  if (is_emulated()) emulation_.report(address, &report);
  return report;
}

}  // namespace tensorvet
