#pragma once

// Facts become words here. Nothing reads these words back.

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

}  // namespace tensorvet
