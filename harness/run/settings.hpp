#pragma once

#include <filesystem>

#include "exec/processes/worker.hpp"
#include "triage/triage.hpp"

namespace tensorvet {

/// One implementation under test.
struct Target {
  Launch launch;
  /// The flags that select it again, quoted for a shell.
  std::string flags;
  /// Its shared library. Empty for a Python plug-in.
  std::filesystem::path library;
  /// Each is KEY=VALUE.
  std::vector<std::string> options;
};

/// What all the implementations of a run share.
struct Settings {
  Operations operations;
  TimeLimits limits;
  TriageOptions triage;
  /// Each implementation adds its own declaration.
  Policy policy;
  KnownFailures known;
  /// The built-in suite, if a list is read or written.
  std::vector<Case> suite;
  std::optional<Target> baseline;
  bool fail_fast = false;
  bool fail_on_stale = false;
  int64_t min_cases = 0;
  /// Where findings are saved as they are found. Empty for nowhere.
  std::filesystem::path out;
  /// How the user starts this program, its verb, and the case files that they named, quoted for a
  /// shell.
  std::string program = "tensorvet";
  std::string verb;
  std::string sources;
  /// The run's command, without the flags that only write its results.
  std::string command;
};

}  // namespace tensorvet
