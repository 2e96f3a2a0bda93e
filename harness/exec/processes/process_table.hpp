#pragma once

// What /proc says about processes.

#include <vector>

namespace tensorvet {

std::vector<int> children_of(int parent);
/// Whether a signal or a debugger holds the process still.
bool is_suspended(int pid);
bool has_other_threads();

}  // namespace tensorvet
