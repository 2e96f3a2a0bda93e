#include "emulation/runtime/grid.hpp"

#include <pthread.h>
#include <ucontext.h>

#include <csignal>
#include <utility>

namespace tensorvet::emulation {

#ifdef __x86_64__
namespace {

struct sigaction earlier_handler;
bool handles_division = false;

/// Of a div or idiv: prefixes, the opcode, ModRM, and what that asks for.
int length_of_division(const uint8_t* code) {
  int length = 0;
  while (code[length++] >> 1 != 0xF6 >> 1) {
  }
  const int mode = code[length] >> 6;
  const int operand = code[length++] & 7;
  if (mode == 3) return length;
  const int base = operand == 4 ? code[length++] & 7 : operand;
  return length + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

void on_division(int signal, siginfo_t* info, void* context) {
  if (side != Side::kKernel || info->si_code != FPE_INTDIV) {
    // The instruction runs again, and faults for the handler that was there before.
    sigaction(signal, &earlier_handler, nullptr);
    handles_division = false;
    if (info->si_code <= 0) std::raise(signal);
    return;
  }
  greg_t* const registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const auto* const code = reinterpret_cast<const uint8_t*>(registers[REG_RIP]);
  const int prefixes = (*code == 0x66) + (code[*code == 0x66] >> 4 == 4);
  const bool is_wide = prefixes != 0 && code[prefixes - 1] >> 3 == 0x48 >> 3;
  const bool is_byte = code[prefixes] == 0xF6;
  // A narrow division leaves the rest of its registers alone, and one of 32 bits clears it.
  for (const int result : {REG_RAX, REG_RDX}) {
    if (is_byte || *code == 0x66) {
      if (!is_byte || result == REG_RAX) registers[result] |= 0xFFFF;
    } else {
      registers[result] = is_wide ? -1 : 0xFFFFFFFF;
    }
  }
  registers[REG_RIP] += length_of_division(code);
}

}  // namespace

void tolerate_division_by_zero() {
  // A worker sets its own handlers after it has forked.
  [[maybe_unused]] static const int hooked =
      pthread_atfork(nullptr, nullptr, [] { handles_division = false; });
  if (std::exchange(handles_division, true)) return;
  struct sigaction action{};
  struct sigaction before{};
  action.sa_sigaction = on_division;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGFPE, &action, &before);
  if (before.sa_sigaction != on_division) earlier_handler = before;
}
#else
void tolerate_division_by_zero() {}
#endif

}  // namespace tensorvet::emulation
