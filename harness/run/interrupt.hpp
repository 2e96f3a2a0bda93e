#pragma once

namespace tensorvet {

/// From now on SIGINT, SIGTERM or SIGHUP asks the run to end and report, however often it comes.
void catch_interrupts();
bool interrupted();
/// From now on they end the process soon. For when every file is written, and a pipe may block.
void stop_catching_interrupts();

}  // namespace tensorvet
