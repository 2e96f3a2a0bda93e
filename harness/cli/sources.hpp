#pragma once

#include <filesystem>
#include <set>

#include "cli/options.hpp"
#include "core/examples.hpp"

namespace tensorvet {

/// The operations that --op names, or else those of --define or of the examples to fuzz, or else
/// all; of those, the part that --shard names. Files may declare more, so this comes after they are
/// read. Throws SetupError.
std::vector<const Operation*> selected_operations(const RunOptions& options);

/// One --case or --rule, with what it selects: cases from files, and rules for generated cases.
struct CaseFilter {
  std::string flag;
  std::vector<std::string> ids;
  std::vector<const Rule*> rules;
};

struct SavedFinding {
  std::string file;
  std::vector<std::string> ids;
};

/// A user's case that must be refused, and does not say so.
struct InvalidCase {
  std::string file;
  std::string id;
  std::string_view reason;
  const Rule* rule;
};

struct LoadedCases {
  std::vector<Case> cases;
  std::vector<CaseFilter> filters;
  /// Only for replay.
  std::vector<SavedFinding> findings;
  /// The ids of their cases, where those are shrunk already.
  std::set<std::string> shrunk;
  /// The same, where the finding is a leak.
  std::set<std::string> leaks;
  std::vector<InvalidCase> invalid;
  /// That of --precision. Without the flag, that under which the cases were found.
  Precision precision = Precision::kDefault;
  std::vector<std::string> warnings;
};

/// The cases of check or replay: those of the named files and folders, or the built-in suite,
/// that pass the filters. Throws SetupError, also if there are none for some filter.
LoadedCases load_cases(const RunOptions& options, std::span<const ExampleCall> examples = {});

/// The rules that one pattern names.
std::vector<const Rule*> rules_like(const std::string& pattern, Operations selected);
/// Those that --rule names. Throws SetupError for a pattern that names none.
std::vector<const Rule*> selected_rules(const RunOptions& options, Operations selected);

// A raw input is a file that libFuzzer has written: an entry of a corpus, or a crash file.

/// Whether a file that was found in a folder looks like an input of an operation's fuzz target.
bool is_named_like_raw_input(const std::filesystem::path& path);
/// Whether it has the name that libFuzzer gives to an input that failed.
bool is_named_like_failure(const std::filesystem::path& path);

/// The cases that an input stands for. It does not say which operation it is for, so unless its
/// path does, it stands for a case of each candidate.
std::vector<Case> cases_of_raw_input(const std::filesystem::path& path, std::string_view bytes,
                                     Operations candidates);

}  // namespace tensorvet
