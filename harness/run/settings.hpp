#pragma once

#include <filesystem>
#include <set>

#include "core/examples.hpp"
#include "exec/processes/worker.hpp"
#include "triage/triage.hpp"

namespace tensorvet {

/// One implementation under test.
struct Target {
  Launch launch;
  /// The interpreter of a Python plug-in. Empty for any other.
  std::string python;
  /// Its shared library. Empty for a Python plug-in.
  std::filesystem::path library;
  /// Each is KEY=VALUE.
  std::vector<std::string> options;
};

inline constexpr std::string_view kDefaultOut = "findings";

/// What all the implementations of a run share.
struct Settings {
  Operations operations;
  TimeLimits limits;
  TriageOptions triage;
  /// Each implementation adds its own declaration.
  Policy policy;
  KnownFailures known;
  /// Loads the built-in suite when it is first needed.
  std::function<const std::vector<Case>&()> suite;
  std::optional<Target> baseline;
  /// For the values of generic operations.
  std::optional<Target> reference;
  std::span<const ExampleCall> examples;
  /// Set under --shard: which part of how many.
  std::optional<std::pair<size_t, size_t>> shard;
  /// The files of --define.
  std::vector<std::string> definitions;
  /// Whether the cases are saved findings, each of which may need either placement.
  bool replays = false;
  /// The ids of those that an earlier run has shrunk.
  std::set<std::string> shrunk;
  /// The ids of those that have leaked.
  std::set<std::string> leaks;
  bool fail_fast = false;
  bool fail_on_stale = false;
  int64_t min_cases = 0;
  /// Where findings are saved as they are found. If it is empty, only those that a replay
  /// command cannot hold are saved, in kDefaultOut.
  std::filesystem::path out;
  /// How the user starts this program, and the flags that a replay takes over as they were given.
  /// Both are quoted for a shell.
  std::string program = "tensorvet";
  std::string replay_flags;
  /// The run's command, without the flags that only write its results.
  std::string command;
};

}  // namespace tensorvet
