#pragma once

// What the runner must know of a GridSample call, forward or backward.

#include "core/operation.hpp"

namespace tensorvet::grid_sample {

/// Without a name, rules, features or weight.
Operation::Spec basic_spec();
/// With `backs_in_part`, a large x of which few pixels are sampled gets memory for those alone.
CallPlan plan_of(const Case& c, bool backs_in_part = false);
/// As Operation::beyond_limits().
std::string beyond_limits(const Case& c);

}  // namespace tensorvet::grid_sample
