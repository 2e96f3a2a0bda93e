#pragma once

// The command that shows a finding again. It names the finding's smallest case, since the cases
// that first failed may fail in another way, and it has each flag that bears on the verdict.

#include "run/finding_file.hpp"

namespace tensorvet {

/// It names the finding's file, or else has the case in `--inline`.
std::string replay_command(const Finding& finding, const Origin& origin);
/// Whether its case is too long for `--inline`.
bool needs_a_file(const Finding& finding);
/// The flags that add `other` to a replay, for a finding that disagrees with it.
std::string flags_to_agree_with(const Target& other);

}  // namespace tensorvet
