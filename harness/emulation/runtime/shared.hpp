#pragma once

// Shared memory. Each variable has one address, so only one block at a time has it.

#include "emulation/runtime/memory.hpp"

namespace tensorvet::emulation {

/// A block's hold on shared memory. If that interrupts another block, it gives all back as it was.
class SharedMemory {
 public:
  explicit SharedMemory(size_t dynamic_bytes);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  void touch(const Region& variable);

 private:
  void take(const Region& region);

  SharedMemory* interrupted_;
  std::vector<const Region*> taken_;
  std::vector<std::byte> saved_;
};

}  // namespace tensorvet::emulation
