#pragma once

// Tests that hand a finding to `tensorvet retest`.

#include "export/reproducer.hpp"

namespace tensorvet {

struct RetestSetup {
  /// The path of the command. A test that finds none there searches its PATH.
  std::string command;
  /// If set, these replace each finding's own. Each is KEY=VALUE.
  std::optional<std::vector<std::string>> options;
};

/// One GoogleTest file, with a test for each finding on the plug-in that it is linked with.
std::string to_gtest(const std::vector<Reproducer>& reproducers, const RetestSetup& setup);

/// A Python script that tests `spec`, which is what --impl takes.
std::string to_retest_script(const Reproducer& reproducer, const std::string& spec,
                             const RetestSetup& setup);

}  // namespace tensorvet
