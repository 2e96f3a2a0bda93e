#pragma once

namespace tensorvet {

/// From now on Ctrl-C or SIGTERM asks the run to end and report. A second one ends it at once.
void catch_interrupts();
bool interrupted();

}  // namespace tensorvet
