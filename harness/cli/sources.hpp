#pragma once

#include "cli/options.hpp"
#include "core/operation.hpp"

namespace tensorvet {

/// The operations that --op names, or all of them. Throws SetupError.
std::vector<const Operation*> selected_operations(const RunOptions& options);

struct LoadedCases {
  std::vector<Case> cases;
  /// That of --precision. Without the flag, that under which the cases were found.
  Precision precision = Precision::kDefault;
  std::vector<std::string> warnings;
};

/// The cases of check or replay: those of the named files and folders, or the built-in suite,
/// that pass the filters. Throws SetupError, also if there are none.
LoadedCases load_cases(const RunOptions& options);

/// Those that --rule names. Throws SetupError for a pattern that names none.
std::vector<const Rule*> selected_rules(const RunOptions& options, Operations selected);

}  // namespace tensorvet
