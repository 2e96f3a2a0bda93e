#pragma once

#include <string>

#include "emulation/kernel_report.hpp"

namespace tensorvet {

/// What has happened, as a phrase such as "reads outside shared memory: ...". Empty for none.
std::string to_words(const KernelReport& report);
/// A line for the end of a finding's `actual`. Empty if there is nothing to add.
std::string context_words(const KernelReport& report);

}  // namespace tensorvet
