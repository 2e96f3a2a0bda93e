#pragma once

// What a run comes to: its results, its status, and a list that accepts its findings.

#include <nlohmann/json_fwd.hpp>

#include "run/compare.hpp"

namespace tensorvet {

/// The results of a run, from which every report is made. docs/results.md describes them.
nlohmann::ordered_json to_results(std::string_view command, std::list<Session>& sessions,
                                  const std::vector<Difference>& differences,
                                  Operations operations);

nlohmann::ordered_json to_json(const Rule& rule);

/// What one known entry came to in a run.
struct EntryUse {
  const KnownEntry* entry;
  int64_t absorbed = 0;
  int64_t avoided = 0;
  /// The ids of its witnesses and of its listed cases that pass.
  std::vector<std::string> passing;
  /// Its witnesses that the implementation does not support.
  int64_t untested = 0;
};

/// Whether a run on one implementation counts as green.
struct RunStatus {
  explicit RunStatus(const Ledger& ledger);

  std::vector<EntryUse> entries;
  /// Cases.
  int64_t failed = 0;
  int64_t known = 0;
  int64_t judged = 0;

  bool has_new_findings = false;
  /// Under --fail-on-stale.
  bool fails_as_stale = false;
  /// Fewer cases were judged than --min-cases asks for.
  bool too_few = false;
};

/// A known-failure list for `path` that accepts every finding of a run. Entries that the run was
/// given keep their reasons, and lose the witnesses that no longer hold. If `path` is one of the
/// run's lists, the entries of the others stay where they are.
std::string to_known_list(std::list<Session>& sessions, const std::filesystem::path& path);

}  // namespace tensorvet
