#pragma once

#include "exec/processes/wire.hpp"

namespace tensorvet {

/// Forks, and returns in the child. The parent runs none of the plug-in's code. It waits until the
/// child ends or the supervisor goes, kills every process that is left, and ends as the child did.
void start_reaper(Shared& shared);

/// Removes what a process that was killed had no chance to.
void remove_files_left_by(int pid);

}  // namespace tensorvet
