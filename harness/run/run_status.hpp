#pragma once

// Whether a run on one implementation counts as green.

#include "run/ledger.hpp"

namespace tensorvet {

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

}  // namespace tensorvet
