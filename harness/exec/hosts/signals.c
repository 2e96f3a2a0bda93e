/* `sigaction` and `signal`. A plug-in may handle the faults in memory of its own, as a virtual
 * machine does, but its handler comes after the worker's hook. */

#include <dlfcn.h>

#include "exec/hosts/rebind.h"
#include "exec/memory/interposed.h"

#define EXPORTED __attribute__((visibility("default")))

static TensorvetFaultHook first;
/* What the plug-in has asked for: for SIGSEGV, and for SIGBUS. */
static struct sigaction wanted[2];

static struct {
  __typeof__(sigaction)* sigaction;
  __typeof__(signal)* signal;
  __typeof__(signal)* sysv_signal;
} next;

/* Another library's constructor may come before this file's. */
static void find_next(void) {
  if (next.sigaction) return;
  next.signal = dlsym(RTLD_NEXT, "signal");
  next.sysv_signal = dlsym(RTLD_NEXT, "__sysv_signal");
  next.sigaction = dlsym(RTLD_NEXT, "sigaction");
}

static bool is_hooked(int number) { return first && (number == SIGSEGV || number == SIGBUS); }

static void dispatch(int number, siginfo_t* info, void* context) {
  const struct sigaction* const action = &wanted[number == SIGBUS];
  if (first(number, info, context)) return;
  if (action->sa_flags & SA_SIGINFO) {
    action->sa_sigaction(number, info, context);
  } else {
    action->sa_handler(number);
  }
}

EXPORTED int sigaction(int number, const struct sigaction* action, struct sigaction* old) {
  find_next();
  if (!is_hooked(number)) return next.sigaction(number, action, old);
  const struct sigaction wanted_before = wanted[number == SIGBUS];
  struct sigaction wrapped;
  if (action && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN) {
    wrapped = wanted[number == SIGBUS] = *action;
    wrapped.sa_sigaction = dispatch;
    wrapped.sa_flags |= SA_SIGINFO;
    action = &wrapped;
  }
  const int result = next.sigaction(number, action, old);
  if (result == 0 && old && old->sa_sigaction == dispatch) *old = wanted_before;
  return result;
}

static sighandler_t install(int number, sighandler_t handler, unsigned flags) {
  const struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
  struct sigaction old;
  return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

EXPORTED sighandler_t signal(int number, sighandler_t handler) {
  find_next();
  return is_hooked(number) ? install(number, handler, SA_RESTART) : next.signal(number, handler);
}

/* What `signal` becomes in a program of strict ISO C. */
EXPORTED sighandler_t __sysv_signal(int number, sighandler_t handler) {
  find_next();
  return is_hooked(number) ? install(number, handler, SA_RESETHAND | SA_NODEFER)
                           : next.sysv_signal(number, handler);
}

__attribute__((constructor)) static void take_over(void) {
  find_next();
  rebind_in_libc("sigaction", next.sigaction, sigaction);
  rebind_in_libc("signal", next.signal, signal);
  rebind_in_libc("__sysv_signal", next.sysv_signal, __sysv_signal);
}

void tensorvet_hook_faults(TensorvetFaultHook hook) { first = hook; }
