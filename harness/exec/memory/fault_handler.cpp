#include "exec/memory/fault_handler.hpp"

#include <dlfcn.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdlib>

#ifdef __aarch64__
#include "exec/exchange/readback.hpp"
#include "exec/memory/aarch64.hpp"
#endif

/// Only a worker defines this symbol.
#pragma weak tensorvet_hook_faults

namespace tensorvet {
namespace {

// A signal handler can reach only globals.
Shared* fault_memory = nullptr;
Invoker* active_invoker = nullptr;
/// The worker, and none of the processes that a plug-in may fork from it.
pid_t watched_process = 0;
/// The threads that are let through one read of a watched input.
std::atomic<int> stepping = 0;
/// The instruction that was last let through to a watched page of the heap.
std::atomic<uintptr_t> stepped_at = 0;

bool is_watched_process() { return fault_memory && getpid() == watched_process; }

void note_fault(const Fault& fault) {
  fault_memory->fault = fault;
  fault_memory->faulted = true;
}

void note_damage(const GuardedHeap::Damage& damage) {
  note_fault(damage.fault);
  add_returns(fault_memory->allocation, damage.origin);
}

#ifdef __x86_64__
greg_t* registers_of(void* context) { return static_cast<ucontext_t*>(context)->uc_mcontext.gregs; }

Fault::Access access_of(void* context) {
  constexpr greg_t kPageFault = 14;
  constexpr greg_t kByWrite = 2;
  constexpr greg_t kInUserMode = 4;
  const greg_t* const registers = registers_of(context);
  if (registers[REG_TRAPNO] != kPageFault || (registers[REG_ERR] & kInUserMode) == 0) {
    return Fault::Access::kUnknown;
  }
  return (registers[REG_ERR] & kByWrite) != 0 ? Fault::Access::kWrite : Fault::Access::kRead;
}

/// Sets whether SIGTRAP follows the next instruction. Returns whether that has changed.
bool set_stepping(void* context, bool on) {
  constexpr greg_t kTrapFlag = 0x100;
  greg_t& flags = registers_of(context)[REG_EFL];
  if (((flags & kTrapFlag) != 0) == on) return false;
  flags ^= kTrapFlag;
  return true;
}

uintptr_t instruction_of(void* context) {
  return static_cast<uintptr_t>(registers_of(context)[REG_RIP]);
}
void go_back_to(void* context, uintptr_t instruction) {
  registers_of(context)[REG_RIP] = static_cast<greg_t>(instruction);
}
#else
Fault::Access access_of([[maybe_unused]] void* context) {
#ifdef __aarch64__
  const mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  const auto* const code = reinterpret_cast<const uint32_t*>(machine.pc);  // NOLINT(*-int-to-ptr)
  // After a wild jump there is no instruction.
  if (machine.pc % sizeof *code == 0 && is_readable(code, sizeof *code))
    return access_by_aarch64(*code);
#endif
  return Fault::Access::kUnknown;
}

bool set_stepping(void*, bool) { return false; }
uintptr_t instruction_of(void*) { return 0; }
void go_back_to(void*, uintptr_t) {}
#endif

/// Its string functions read whole vectors past an end, which is safe within a page.
bool is_in_libc(uintptr_t instruction) {
  Dl_info found{};
  return dladdr(reinterpret_cast<void*>(instruction), &found) != 0 &&
         std::string_view(found.dli_fname).find("/libc.so") != std::string_view::npos;
}

/// A write is let through too, and the poison then tells whether any of it lay outside the block.
bool lets_pass_to_heap(GuardedHeap& heap, const void* address, void* context) {
  if (!heap.is_watched(address)) return false;
  if (access_of(context) == Fault::Access::kRead && heap.fault_at(address) &&
      !is_in_libc(instruction_of(context))) {
    return false;
  }
  stepped_at = instruction_of(context);
  stepping += set_stepping(context, true);
  heap.open_page(address);
  return true;
}

/// Under Placement::Watch::kReads every read of an input faults. That of an element is let through.
bool lets_pass(int signal, const void* address, void* context) {
  GuardedHeap* const heap = active_invoker->heap();
  if (signal == SIGTRAP && set_stepping(context, false)) {
    if (--stepping != 0) return true;
    active_invoker->hide_inputs(true);
    const std::optional<GuardedHeap::Damage> damage = heap ? heap->close_pages() : std::nullopt;
    if (!damage || !is_watched_process()) return true;
    note_damage(*damage);
    go_back_to(context, stepped_at);
    return false;
  }
  if (signal == SIGSEGV && heap && lets_pass_to_heap(*heap, address, context)) return true;
  if (signal != SIGSEGV || access_of(context) != Fault::Access::kRead ||
      !active_invoker->is_hidden_element(address)) {
    return false;
  }
  stepping += set_stepping(context, true);
  active_invoker->hide_inputs(false);
  return true;
}

/// The fault for which the CUDA emulation has stopped a call, or that it knows an address to be.
std::optional<Fault> fault_of(const KernelReport& kernel) {
  using enum KernelReport::Event;
  if (kernel.event == kNone || kernel.explains()) return std::nullopt;
  if (kernel.event == kBarrier || kernel.event == kWarpMask) return Fault{Fault::Type::kDeadlock};
  if (kernel.event == kOverflow) return fault_for(kernel.event);
  std::optional<Fault> fault;
  // To the emulation, a tensor's guard is memory of the host.
  if (kernel.event == kStrayAccess || kernel.memory == KernelReport::Memory::kHost)
    fault = active_invoker->fault_at(reinterpret_cast<const void*>(kernel.address));
  if (!fault) fault = {Fault::Type::kKernelAccess};
  fault->access = kernel.writes ? Fault::Access::kWrite : Fault::Access::kRead;
  return fault;
}

void note_signal(int signal, const siginfo_t& info, void* context) {
  const bool is_access = signal == SIGSEGV || signal == SIGBUS;
  KernelReport& kernel = fault_memory->kernel;
  kernel = active_invoker->device().report(is_access ? info.si_addr : nullptr);
  if (is_access) kernel.writes = access_of(context) == Fault::Access::kWrite;
  add_returns(fault_memory->trace, {&kernel.enqueued_at, 1});
  if (const std::optional<Fault> fault = fault_of(kernel)) return note_fault(*fault);
  if (const GuardedHeap* const heap = active_invoker->heap()) {
    auto damage = is_access ? heap->fault_at(info.si_addr) : heap->bad_release();
    if (damage && is_access) damage->fault.access = access_of(context);
    if (damage) return note_damage(*damage);
  }
  std::optional<Fault> fault = active_invoker->fault_at(info.si_addr);
  constexpr uintptr_t kFirstPage = 4096;
  if (info.si_code == SEGV_MAPERR && reinterpret_cast<uintptr_t>(info.si_addr) < kFirstPage) {
    fault = {.type = Fault::Type::kSignal, .code = signal, .through_null = true};
  }
  if (!is_access || !fault) return;
  fault->access = access_of(context);
  note_fault(*fault);
}

void on_fault(int signal, siginfo_t* info, void* context) {
  if (lets_pass(signal, info->si_addr, context)) return;
  if (is_watched_process()) {
    // Threads of a parallel loop fault together, and the first must get to finish its trace.
    constexpr int kPauses = 500;
    const Trace& trace = fault_memory->trace;
    for (int i = 0; i < kPauses && trace.taken && !trace.complete; ++i) usleep(200);
    if (!trace.taken) note_signal(signal, *info, context);
    fault_memory->events.copy_from(active_invoker->events());
    take_trace(fault_memory->trace, context);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// A plug-in's own handler gets only the faults that are in none of the harness's memory.
bool claims_fault(int signal, siginfo_t* info, void* context) {
  const void* const address = info->si_addr;
  const GuardedHeap* const heap = active_invoker->heap();
  const bool is_ours = active_invoker->fault_at(address) ||
                       (heap && (heap->is_watched(address) || heap->fault_at(address))) ||
                       fault_of(active_invoker->device().report(address));
  // A signal that was sent has no address.
  if (info->si_code <= 0 || !is_ours) return false;
  on_fault(signal, info, context);
  return true;
}

void trace_from(void* context) {
  if (!is_watched_process()) return;
  if (!fault_memory->trace.taken) fault_memory->kernel = active_invoker->device().report(nullptr);
  take_trace(fault_memory->trace, context);
}

}  // namespace

void watch_faults(Invoker& invoker, Shared& shared) {
  static char stack_memory[1 << 17];
  const stack_t stack{.ss_sp = stack_memory, .ss_flags = 0, .ss_size = sizeof stack_memory};
  sigaltstack(&stack, nullptr);
  fault_memory = &shared;
  active_invoker = &invoker;
  invoker.count_repeats_in(shared.repeats);
  watched_process = getpid();
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
    sigaction(signal, &action, nullptr);
  }
  if (tensorvet_hook_faults) tensorvet_hook_faults(claims_fault);
  action.sa_sigaction = [](int, siginfo_t*, void* context) { trace_from(context); };
  action.sa_flags |= SA_RESTART;
  sigaction(kTraceSignal, &action, nullptr);
  std::atexit([] { trace_from(nullptr); });
}

void note_sanitizer_report(bool is_access) {
  if (is_access && is_watched_process()) note_fault({Fault::Type::kSanitizerReport});
  trace_from(nullptr);
}

}  // namespace tensorvet
