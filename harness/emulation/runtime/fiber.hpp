#pragma once

#include <boost/config.hpp>
// Boost 1.74 takes libc++ to lack std::invoke, and falls back on std::result_of, which C++20 lacks.
#undef BOOST_NO_CXX17_STD_INVOKE
#include <boost/context/fiber.hpp>

#include <cstdint>

namespace tensorvet::emulation {

/// A stack on which threads of a kernel run, one after another until one has to wait. Fibers are
/// kept for the life of the process.
class Fiber {
 public:
  /// Returns a fiber whose next resume() calls `body(argument)`.
  static Fiber& take(void (*body)(void*), void* argument);
  /// Runs it until it suspends, or until its body returns and it is free again.
  void resume();
  void suspend();

  static bool is_stack(const volatile void* address) {
    return reinterpret_cast<uintptr_t>(address) - stacks < kStackBytes * kMaxFibers;
  }

 private:
  /// Twice the most that a device gives a thread. Only the pages that get used are backed.
  static constexpr size_t kStackBytes = size_t{1} << 20;
  /// For two blocks, since one may interrupt another.
  static constexpr size_t kMaxFibers = 2048;
  static inline uintptr_t stacks = 0;

  struct Stack {
    const void* bottom = nullptr;
    size_t size = 0;
  };

  Fiber();
  void switch_to(boost::context::fiber& context, const Stack& stack, Stack* from);

  boost::context::fiber own_;
  boost::context::fiber caller_;
  Stack own_stack_;
  Stack caller_stack_;
  void (*body_)(void*) = nullptr;
  void* argument_ = nullptr;
};

}  // namespace tensorvet::emulation
