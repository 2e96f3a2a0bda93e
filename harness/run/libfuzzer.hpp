#pragma once

#include "core/files/temporary_folder.hpp"
#include "run/settings.hpp"

namespace tensorvet {

/// The libFuzzer targets of this installation, and the corpus that a run of them shares.
class LibFuzzer {
 public:
  struct Folders {
    /// Holds fuzz-OP.
    std::filesystem::path targets;
    /// These two have a folder for each operation. Seeds are only read.
    std::filesystem::path seeds;
    /// Empty for a temporary one.
    std::filesystem::path corpus;
  };

  /// Throws SetupError if the corpus cannot be written.
  LibFuzzer(Folders folders, Operations operations);

  /// The same implementation with a fuzz target as its worker, so that a failure which only the
  /// sanitizers show can be shrunk. Throws SetupError if libFuzzer cannot drive it.
  Target host(Target target) const;
  /// What starts a target that talks as exec/processes/fuzzer_link.hpp says.
  std::vector<std::string> command(const Target& hosted, const Settings& settings,
                                   const Operation& op, uint64_t seed) const;

 private:
  /// The user's own fuzzer, if that is the implementation. Otherwise one of this installation.
  std::filesystem::path program(const Operation& op, const Target& target) const;

  Folders folders_;
  Operations operations_;
  std::optional<TemporaryFolder> temporary_;
};

}  // namespace tensorvet
