#pragma once

// The steps of check, fuzz and replay that follow the loading of their cases.

#include <nlohmann/json_fwd.hpp>

#include "cli/sources.hpp"
#include "run/compare.hpp"

namespace tensorvet {

/// replay --debugger. The exit status tells whether the case fails.
int debug_case(const std::vector<Case>& cases, const Settings& settings, const RunOptions& options);

/// Whether the cases are a sample of all that the operations take: the suite, or generated ones.
/// Otherwise the user has picked them.
bool samples_everything(const RunOptions& options);

/// Each --op, --rule, --case, declared operation and replayed finding needs a judged case, and no
/// case of a user's file may be invalid by accident. Under --agree, the implementation also needs a
/// case in common with another. Each gap becomes an error in the ledger of the session.
void note_gaps(Session& session, const RunOptions& options, const LoadedCases& loaded,
               const Comparison& comparison);

/// Prints a line on standard error.
void warn(const std::string& text);

/// Throws SetupError before a run if its reports could not be written after it.
void require_writable_outputs(const RunOptions& options);

/// Writes each report that was asked for, and prints the results. If one cannot be written, the
/// others still are, and then it throws SetupError.
void write_outputs(const nlohmann::ordered_json& results,
                   const std::function<std::string()>& known_list, const RunOptions& options);

}  // namespace tensorvet
