#pragma once

// Facts become words here. Nothing reads these words back.

#include "core/verdicts/probe.hpp"
#include "triage/note.hpp"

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
/// The note on a finding that another operation runs into as well.
std::string same_stop_words(std::string_view op);

}  // namespace tensorvet
