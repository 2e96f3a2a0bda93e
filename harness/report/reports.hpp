#pragma once

// Each form in which results are shown. In none does a skipped, unsupported or known case count as
// passed.

#include "report/record.hpp"

namespace tensorvet {

/// Whether to write colour to a descriptor: it is a terminal, and NO_COLOR is not set.
bool wants_colour(int fd);

struct TerminalStyle {
  bool colour = false;
  /// Also whole messages, all that was unsupported or known, and what the inputs were like.
  bool verbose = false;
};

/// A run's results, for reading. `records` are those of `results`.
std::string to_terminal(const nlohmann::ordered_json& results, const Records& records,
                        const TerminalStyle& style);

/// A suite for each implementation. Its tests are the cases from files, or else, after fuzzing, the
/// findings and the rules. One skipped test counts all the unsupported cases of an operation, and
/// one the known cases with the same reason.
std::string to_junit(const Records& records);

/// A summary for a job's page.
std::string to_markdown(const Records& records);

/// One web page that needs no other file and no script.
std::string to_html(const Records& records, Operations operations);

struct Diff {
  std::string text;
  /// Something regressed or became unsupported.
  bool worse = false;
  /// The new run was cut short, so it cannot show that nothing did.
  bool incomplete = false;
};

/// Compares each implementation with its namesake: case by case where both ran case files, and
/// otherwise finding by finding. Throws SetupError if there is nothing to compare.
Diff diff(const Records& before, const Records& after, bool verbose);

}  // namespace tensorvet
