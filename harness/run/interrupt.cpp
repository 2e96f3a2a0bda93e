#include "run/interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace tensorvet {
namespace {

std::atomic<bool> requested = false;

void handle_interrupts_with(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  struct sigaction before{};
  sigaction(SIGHUP, nullptr, &before);
  if (before.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // Not under nohup.
}

}  // namespace

void catch_interrupts() {
  handle_interrupts_with([](int) { requested = true; });
}

bool interrupted() { return requested; }

void stop_catching_interrupts() {
  // A signal that is one of a burst leaves the report time to be printed.
  constexpr unsigned kSecondsToPrint = 2;
  handle_interrupts_with([](int) {
    if (const unsigned left = alarm(kSecondsToPrint)) alarm(left);
    requested = true;
  });
  std::signal(SIGALRM, [](int) { _exit(128 + SIGINT); });
}

}  // namespace tensorvet
