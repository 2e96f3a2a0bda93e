#pragma once

#include "export/reproducer.hpp"

namespace tensorvet {

/// A GoogleTest file with one test for each reproducer. It links with whatever defines
/// tensorvet_plugin(), and opens that with `options`. `support` is templates/gtest.cpp.in.
std::string to_gtest(const std::vector<Reproducer>& reproducers, std::string_view support,
                     const std::vector<std::string>& options);

}  // namespace tensorvet
