#include "run/interrupt.hpp"

#include <atomic>
#include <csignal>

namespace tensorvet {
namespace {

std::atomic<bool> requested = false;

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { requested = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

bool interrupted() { return requested; }

}  // namespace tensorvet
