#pragma once

#include "core/verdicts/picture.hpp"

namespace tensorvet {

/// A figure for the HTML report, whose style sheet and pattern it uses.
std::string to_figure(const Picture& picture);

}  // namespace tensorvet
