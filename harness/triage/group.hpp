#pragma once

#include "triage/evidence.hpp"
#include "triage/finding.hpp"

namespace tensorvet {

enum class Kinship : uint8_t {
  kApart,
  /// One cause, unless cases that are still to come show that one of them fails far more often.
  kLikely,
  kSame
};

/// Whether two findings are one fault: by their stacks, else by their diagnoses, else by the
/// features that they need.
Kinship kinship_of(const Finding& a, const Finding& b, const Evidence& evidence,
                   const Policy& policy);

/// Whether all that a finding shows can come of two others acting together, which neither's
/// diagnosis accounts for.
bool is_interplay(const Finding& finding, const Finding& a, const Finding& b);

}  // namespace tensorvet
