#pragma once

// Facts become words here. Nothing reads these words back.

#include "emulation/kernel_report.hpp"
#include "triage/known.hpp"

namespace tensorvet {

struct FailureText {
  /// What went wrong, in one line that follows the operation's name.
  std::string summary;
  std::string acceptable;
  std::string actual;
};

FailureText to_words(const Trial& failure, const Policy& policy);
std::string to_words(const UnsupportedReason& why_unsupported);
std::string_view to_words(Note note);
/// Why an entry accepts nothing, or more than the fault that it was written for, if it does.
std::optional<std::string> warning_about(const KnownEntry& entry);
/// The note on a finding that another operation runs into as well.
std::string same_stop_words(std::string_view op);

/// What happened, as words that follow the name of the implementation's operation.
std::string_view to_words(Event event);

/// What has happened, as a phrase such as "reads outside shared memory: ...". Empty for none.
std::string to_words(const KernelReport& report);
/// A line for the end of a finding's `actual`. Empty if there is nothing to add.
std::string context_words(const KernelReport& report);

}  // namespace tensorvet
