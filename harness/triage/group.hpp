#pragma once

#include "triage/evidence.hpp"
#include "triage/finding.hpp"

namespace tensorvet {

/// Whether two findings are to be reported as one. A known-failure list asks for more than this.
bool same_cause(const Finding& a, const Finding& b, const Evidence& evidence, const Policy& policy);

}  // namespace tensorvet
