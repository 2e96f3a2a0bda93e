#pragma once

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "core/error.hpp"

namespace tensorvet {

/// A new folder that goes when this does, with all that is in it.
class TemporaryFolder {
 public:
  /// Throws SetupError.
  explicit TemporaryFolder(const std::string& prefix) {
    std::string name = std::filesystem::temp_directory_path() / (prefix + "-XXXXXX");
    if (!mkdtemp(name.data())) {
      throw SetupError(name + ": cannot create: " + std::strerror(errno),
                       "name a writable folder in $TMPDIR");
    }
    path_ = std::filesystem::absolute(name);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tensorvet
