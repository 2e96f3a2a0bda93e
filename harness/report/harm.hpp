#pragma once

#include <compare>

#include "core/verdicts/verdict.hpp"

namespace tensorvet {

/// The order of findings in every report, the most harmful first. Any fault on valid input comes
/// before those that only an invalid input shows.
struct Harm {
  bool invalid_input = false;
  int rank_of_kind = 0;

  auto operator<=>(const Harm&) const = default;
};

/// Stored results may have a kind that this release does not know, or no readable case.
Harm harm_of(std::optional<Kind> kind, const Case* c);

}  // namespace tensorvet
