#pragma once

#include "ops/common/mistakes.hpp"

namespace tensorvet::is_contiguous {

std::span<const Mistake> mistakes();
bool explains(const Mistake& mistake, const Case& c, const Observation& observation,
              const Policy& policy);
std::optional<Case> test_of(const Mistake& suspect, const Case& finding, const Draw& draw);

}  // namespace tensorvet::is_contiguous
