#include "run/ledger.hpp"

#include "core/error.hpp"

namespace tensorvet {

void Ledger::try_to_save(Finding& finding, const Policy& policy) {
  origin.policy = policy;
  try {
    save(finding, origin);
  } catch (const SetupError& error) {
    // The results still have the finding, with its case.
    if (errors.empty()) errors.insert(error.what());
  }
}

void Ledger::on_sighted(Finding& finding, const Policy& policy) { try_to_save(finding, policy); }

void Ledger::on_dropped(const Finding& finding, Finding* home) {
  if (home && finding.file.path == home->file.path) return;
  if (!home || !finding.file.announced) return discard(finding.file);
  home->other_files.push_back(finding.file.path);
  home->other_files.insert(home->other_files.end(), finding.other_files.begin(),
                           finding.other_files.end());
}

void Ledger::on_changed(Finding& finding, const Policy& policy) {
  try_to_save(finding, policy);
  if (origin.settings.fail_fast) stop = true;
  if (!std::exchange(finding.file.announced, true) && on_saved) on_saved(finding);
}

}  // namespace tensorvet
