#pragma once

// Runs the threads of one block. A thread runs until it ends or has to wait, and a warp that can go
// on comes before threads that have not begun. So threads drift as far apart as their barriers let
// them.

#include <vector>

#include "emulation/runtime/fiber.hpp"
#include "emulation/runtime/grid.hpp"
#include "emulation/runtime/shared.hpp"

namespace tensorvet::emulation {

class Block {
 public:
  /// What orders one thread's accesses after another's.
  struct Moment {
    uint64_t block;
    uint32_t thread;
    uint32_t barriers;
    uint32_t exchanges;
  };

  /// The one whose thread is running.
  static inline Block* current = nullptr;

  Block(Grid& grid, uint64_t number);
  void run();

  // These are for the running thread.
  unsigned wait_for_block(bool vote, Site site);
  void exchange(unsigned mask, uint64_t value, Lanes& lanes);
  unsigned converge(Site site);
  void give_way();
  /// Lets other threads, and perhaps another block, come between a read and a write.
  void interrupt();
  Moment now() const;

 private:
  /// It lies on its fiber's stack.
  struct Thread {
    unsigned number;
    uint3 index;
    Fiber* fiber;
    unsigned interruptions = 0;
    // While it waits.
    Site site{};
    unsigned mask = 0;
    uint64_t value = 0;
    Lanes* lanes = nullptr;
  };
  struct Warp {
    /// The lanes that have not ended, and those that wait in exchange() and in converge().
    unsigned alive;
    unsigned exchanging;
    unsigned converging;
    uint32_t exchanges;
  };

  void start_threads();
  void suspend();
  void wake(unsigned warp, unsigned lanes);
  void complete_exchange(const Thread& thread);
  bool resolve();
  void release_barrier();
  void blame(Thread& thread, Event event, unsigned other);

  Grid& grid_;
  const uint64_t number_;
  const unsigned size_;
  Block* const interrupted_ = current;
  bool was_interrupted_ = false;
  SharedMemory shared_;
  Sequence unstarted_;
  Fiber* starting_ = nullptr;
  Thread* running_ = nullptr;
  Warp warps_[32];
  /// The last of these runs next.
  std::vector<Thread*> ready_;
  // These are in the order of their arrival.
  std::vector<Thread*> paused_;
  std::vector<Thread*> at_barrier_;
  std::vector<Thread*> in_warps_;
  unsigned votes_ = 0;
  unsigned last_votes_ = 0;
  uint32_t barriers_ = 0;
  /// What the next thread to wake must stop for.
  KernelReport deadlock_;
};

}  // namespace tensorvet::emulation
