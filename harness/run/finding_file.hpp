#pragma once

#include <nlohmann/json_fwd.hpp>

#include "run/settings.hpp"
#include "triage/finding.hpp"

namespace tensorvet {

/// Who a finding is about, and in which run.
struct Origin {
  const Settings& settings;
  const Target& target;
  std::string name;
  std::string version;
  bool emulated = false;
  Policy policy;
};

/// A finding as the results have it.
nlohmann::ordered_json to_json(const Finding& finding, const Origin& origin);

/// Writes a finding to `folder`, as a case file that `replay` reads. A file that was announced
/// keeps its name. Any other is removed once the new one is there. Throws SetupError.
void save(Finding& finding, const Origin& origin, const std::filesystem::path& folder);
/// Removes a finding's file, if this run made it.
void discard(const SavedFile& file);

}  // namespace tensorvet
