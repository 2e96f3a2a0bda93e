#pragma once

#include "core/verdict.hpp"

namespace tensorvet {

/// A case on which an implementation failed.
struct Failure {
  Case c;
  Placement placement;
  Verdict verdict;

  /// The features of what failed: of the wrong element, if it is one element.
  FeatureSet features() const { return c.op->features(c, verdict.element); }
};

/// How a failure looks from outside, without its particulars: its kind, and the signal, the
/// exception's type or the sort of memory fault. Shrinking keeps the symptom.
std::string symptom_of(const Verdict& verdict);

bool is_bad_address(std::string_view symptom);

/// Whether one fault can show as either. A stray read faults or yields a wrong number, depending on
/// where it lands.
bool could_share_cause(std::string_view symptom, std::string_view other);

}  // namespace tensorvet
