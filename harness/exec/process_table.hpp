#pragma once

// What /proc says about other processes.

#include <vector>

namespace tensorvet {

std::vector<int> children_of(int parent);
/// Whether a signal or a debugger holds the process still.
bool is_suspended(int pid);

}  // namespace tensorvet
