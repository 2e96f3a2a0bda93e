#pragma once

#include <array>

#include "core/cases/case.hpp"

namespace tensorvet {

/// How hard a case is to read: triggers, then ranks, sizes, strides and values. Lower is
/// simpler.
using Complexity = std::array<double, 7>;

Complexity complexity_of(const Case& c);

}  // namespace tensorvet
