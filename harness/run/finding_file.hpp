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

/// The command that shows a finding again. It names the finding's smallest case, by its file or in
/// `--inline`, since the cases that first failed may fail in another way. It has each flag that
/// bears on the verdict.
std::string replay_command(const Finding& finding, const Origin& origin);
/// Whether its case is too long for `--inline`.
bool needs_a_file(const Finding& finding);
/// The flags that add `other` to a replay, for a finding that disagrees with it.
std::string flags_to_agree_with(const Target& other);

/// `text` without absolute paths: those under `folder` become relative to it, and the others keep
/// their last part. A path that has spaces is recognised only if it is one of `known`.
std::string without_absolute_paths(std::string text, const std::filesystem::path& folder,
                                   const std::vector<std::string>& known = {});

}  // namespace tensorvet
