#pragma once

// What a shared library was built with, told from its file without loading it.

#include <filesystem>

namespace tensorvet {

/// Such a library loads only into a process that has the sanitizers' runtime.
bool needs_sanitizer(const std::filesystem::path& library);
/// Whether it has the counters that libFuzzer reads.
bool reports_coverage(const std::filesystem::path& library);

}  // namespace tensorvet
