#include "emulation/runtime/fiber.hpp"

#include <sys/mman.h>

#include <vector>

// AddressSanitizer must be told of each change of stack. Both are null in a program without it.
extern "C" {
__attribute__((weak, visibility("default"))) void __sanitizer_start_switch_fiber(void** saved,
                                                                                 const void* bottom,
                                                                                 size_t size);
__attribute__((weak, visibility("default"))) void __sanitizer_finish_switch_fiber(
    void* saved, const void** bottom, size_t* size);
}

namespace tensorvet::emulation {
namespace {

constexpr size_t kStackGuardBytes = size_t{64} << 10;

struct KeptStack {
  void deallocate(boost::context::stack_context&) noexcept {}
};

std::vector<Fiber*>& free_fibers() {
  static auto* const all = new std::vector<Fiber*>;
  return *all;
}

}  // namespace

Fiber::Fiber() {
  static size_t made = 0;
  if (made == 0) {
    void* const memory = mmap(nullptr, kStackBytes * kMaxFibers, PROT_NONE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    stacks = reinterpret_cast<uintptr_t>(memory);
  }
  char* const bottom = reinterpret_cast<char*>(stacks) + made * kStackBytes + kStackGuardBytes;
  own_stack_ = {bottom, kStackBytes - kStackGuardBytes};
  if (mprotect(bottom, own_stack_.size, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  // Tops that lie a power of two apart would all compete for the same lines of the cache.
  const size_t size = own_stack_.size - made++ % 128 * 256;
  const boost::context::stack_context context{size, bottom + size};
  own_ = {std::allocator_arg, boost::context::preallocated(context.sp, size, context), KeptStack(),
          [this](boost::context::fiber&& caller) -> boost::context::fiber {
            caller_ = std::move(caller);
            if (__sanitizer_finish_switch_fiber)
              __sanitizer_finish_switch_fiber(nullptr, &caller_stack_.bottom, &caller_stack_.size);
            for (;;) {
              body_(argument_);
              free_fibers().push_back(this);
              suspend();
            }
          }};
}

Fiber& Fiber::take(void (*body)(void*), void* argument) {
  if (free_fibers().empty()) free_fibers().push_back(new Fiber);
  Fiber& fiber = *free_fibers().back();
  free_fibers().pop_back();
  fiber.body_ = body;
  fiber.argument_ = argument;
  return fiber;
}

void Fiber::switch_to(boost::context::fiber& context, const Stack& stack, Stack* from) {
  void* saved = nullptr;
  if (__sanitizer_start_switch_fiber)
    __sanitizer_start_switch_fiber(&saved, stack.bottom, stack.size);
  context = std::move(context).resume();
  if (__sanitizer_finish_switch_fiber) {
    __sanitizer_finish_switch_fiber(saved, from ? &from->bottom : nullptr,
                                    from ? &from->size : nullptr);
  }
}

void Fiber::resume() { switch_to(own_, own_stack_, nullptr); }

void Fiber::suspend() { switch_to(caller_, caller_stack_, &caller_stack_); }

}  // namespace tensorvet::emulation
