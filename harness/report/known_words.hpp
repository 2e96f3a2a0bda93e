#pragma once

#include "triage/known.hpp"

namespace tensorvet {

/// Why an entry may accept more than the fault that it was written for, if it may.
std::optional<std::string> warning_about(const KnownEntry& entry);

}  // namespace tensorvet
