#pragma once

#include <filesystem>
#include <map>

#include "core/finding.hpp"

namespace tensorvet {

/// Failures that a user has accepted, each with a reason. docs/known-failures.md has the format.
class KnownFailures {
 public:
  /// Adds the entries of a file. Throws SetupError.
  void read(const std::filesystem::path& path, Operations operations);

  /// The reason why a case or a finding is accepted, or null.
  const std::string* reason_for(const std::string& case_id) const;
  const std::string* reason_for(const Finding& finding) const;

 private:
  struct Pattern {
    const Operation* op;
    const Rule* rule;
    std::vector<Kind> kinds;
    FeatureSet features;
    bool only_after_calls;
    std::string reason;
  };

  std::map<std::string, std::string> by_id_;
  std::vector<Pattern> patterns_;
};

}  // namespace tensorvet
