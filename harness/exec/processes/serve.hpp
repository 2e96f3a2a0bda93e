#pragma once

#include "exec/plugin/loader.hpp"

namespace tensorvet {

struct HostHooks {
  /// The host's own way to fork, which keeps its runtime whole.
  int (*fork)();
  /// An internal error of native code may have left anything behind. An exception in a managed
  /// language has not.
  bool restart_after_internal_error;
  /// Frees the objects that only cycles keep, where the language has such.
  void (*collect_garbage)() = nullptr;
};

/// Ties this process to its supervisor. Call it before loading anything that could hang.
void become_worker();

/// Marks the beginning or the end of a stretch that does not count against a call's time limit.
void note_compiling(bool begins);

/// The worker's side of the protocol in wire.hpp. It ends the process when the supervisor is done.
[[noreturn]] void serve(const LoadedPlugin& loaded, const HostHooks& hooks);

/// Forks, and returns in the child. The parent runs none of the plug-in's code. It waits until the
/// child ends or the supervisor goes, kills every process that is left, and ends as the child did.
void start_reaper(Shared& shared);

/// Removes what a process that was killed had no chance to.
void remove_files_left_by(int pid);

}  // namespace tensorvet
