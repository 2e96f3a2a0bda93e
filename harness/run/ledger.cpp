#include "run/ledger.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"

namespace tensorvet {

void Ledger::try_to_save(Finding& finding, const Policy& policy) {
  origin.policy = policy;
  const std::filesystem::path& out = origin.settings.out;
  if (out.empty() && !(closed_ && needs_a_file(finding))) return;
  try {
    save(finding, origin, out.empty() ? kDefaultOut : out);
  } catch (const SetupError& error) {
    // The results and the replay command still have the case.
    if (errors.empty() && !out.empty()) errors.insert(error.what());
  }
}

void Ledger::on_pending(Finding& finding, const Policy& policy) { try_to_save(finding, policy); }

void Ledger::on_dropped(const Finding& finding, Finding* home) {
  if (home && finding.file.path == home->file.path) return;
  if (!home || !finding.file.announced) return discard(finding.file);
  home->other_files.push_back(finding.file.path);
  home->other_files.insert(home->other_files.end(), finding.other_files.begin(),
                           finding.other_files.end());
}

void Ledger::on_changed(Finding& finding, const Policy& policy) {
  // Many repeats replace an example that is not shrunk, so only the first and last are saved.
  if (finding.example.shrunk || !finding.file.found) try_to_save(finding, policy);
  if (origin.settings.fail_fast) stop = true;
  if (!finding.file.found) finding.file.found = Clock::now();
  const bool first = std::ranges::none_of(findings, [&](const Finding& other) {
    return &other.op() == &finding.op() && other.file.announced;
  });
  if (first || finding.example.key.mistake) announce(finding);
}

void Ledger::close() {
  closed_ = true;
  for (Finding& finding : findings) {
    if (!finding.known) try_to_save(finding, origin.policy);
  }
  announce_found_before(Clock::now());
}

void Ledger::announce(Finding& finding) {
  if (!std::exchange(finding.file.announced, true) && on_saved) on_saved(finding);
}

void Ledger::announce_found_before(Clock::time_point time) {
  for (Finding& finding : findings) {
    if (finding.file.found && *finding.file.found <= time) announce(finding);
  }
}

}  // namespace tensorvet
