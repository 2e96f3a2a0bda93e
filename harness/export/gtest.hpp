#pragma once

#include "export/reproducer.hpp"

namespace tensorvet {

/// One GoogleTest file with a test for each finding. `support` is the code that they share. With
/// `options`, the plug-in gets those in place of each finding's own.
std::string to_gtest(const std::vector<Reproducer>& reproducers, std::string_view support,
                     const std::optional<std::vector<std::string>>& options);

}  // namespace tensorvet
