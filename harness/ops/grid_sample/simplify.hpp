#pragma once

#include "core/operation.hpp"

namespace tensorvet::grid_sample {

std::vector<Step> simplify(const Case& c);
std::optional<Case> isolated(const Case& c, int64_t element);
std::optional<Case> redraw(const Case& c, Choices& choices);

}  // namespace tensorvet::grid_sample
