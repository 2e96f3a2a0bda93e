#pragma once

// How far a result may lie from the reference's. docs/operations.md explains the terms.

#include "core/verdicts/reference.hpp"

namespace tensorvet {

/// A user's own, in place of the one that is worked out.
struct Tolerance {
  double atol = 0;
  double rtol = 0;
};

/// Gives each of the outputs, which have their dtypes and shapes, an oracle that compares with the
/// policy's reference. That is asked only once an element is judged. `tolerances` has an entry for
/// each output. The oracles borrow the case.
void compare_with_reference(std::vector<ExpectedOutput>& outputs, const Case& c,
                            const Policy& policy,
                            std::span<const std::optional<Tolerance>> tolerances);

}  // namespace tensorvet
