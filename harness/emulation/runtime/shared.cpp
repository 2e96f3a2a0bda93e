#include "emulation/runtime/shared.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace tensorvet::emulation {
namespace {

/// The widest access of a kernel. A variable whose size is a multiple of more gets more.
constexpr size_t kSharedAlignment = 16;

SharedMemory* holder = nullptr;

/// Those outside every function, which no block touches by passing their declarations.
std::vector<const Region*>& global_variables() {
  static std::vector<const Region*> all;
  return all;
}

}  // namespace

SharedMemory::SharedMemory(size_t dynamic_bytes) : interrupted_(std::exchange(holder, this)) {
  if (const Region& dynamic = resizable(dynamic_bytes); dynamic.size != 0) take(dynamic);
  for (const Region* region : global_variables()) take(*region);
}

SharedMemory::~SharedMemory() {
  holder = interrupted_;
  if (!interrupted_) return;
  const std::byte* saved = saved_.data();
  for (const Region* region : taken_) {
    std::memcpy(region->start, saved, region->size);
    saved += region->size;
  }
}

void SharedMemory::take(const Region& region) {
  taken_.push_back(&region);
  if (interrupted_) saved_.insert(saved_.end(), region.start, region.start + region.size);
  std::memset(region.start, settings.poison, region.size);
}

void SharedMemory::touch(const Region& variable) {
  if (std::ranges::count(taken_, &variable) == 0) take(variable);
}

void* tensorvet_shared(const Region*& variable, size_t size) noexcept {
  const Unwatched unwatched;
  variable = allocate(size, kSharedAlignment, Memory::kShared, Region::Users::kKernels);
  if (!variable) std::abort();
  return variable->start;
}

int touch_shared(const Region*& variable) {
  const Unwatched unwatched;
  holder ? holder->touch(*variable) : global_variables().push_back(variable);
  return 0;
}

void* tensorvet_dynamic_shared() noexcept {
  const Unwatched unwatched;
  return resizable(holder ? launch_in_progress().shared_bytes : 0).start;
}

}  // namespace tensorvet::emulation
