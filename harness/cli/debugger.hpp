#pragma once

#include "cli/options.hpp"
#include "run/settings.hpp"

namespace tensorvet {

/// replay --debugger. The exit status tells whether the case fails.
int debug_case(const std::vector<Case>& cases, const Settings& settings, const RunOptions& options);

}  // namespace tensorvet
