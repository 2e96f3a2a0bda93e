#pragma once

// What a shared library was built with, told from its file without loading it.

#include <filesystem>

namespace tensorvet {

/// Such a library loads only into a process that has the sanitizers' runtime.
bool needs_sanitizer(const std::filesystem::path& library);
/// Whether it has the counters that libFuzzer reads.
bool reports_coverage(const std::filesystem::path& library);

#define TENSORVET_FUZZER_SECTION ".tensorvet.fuzzer"
/// Whether the file is no library, but a program made of a plug-in's sources and the fuzz driver.
bool is_fuzz_program(const std::filesystem::path& file);
/// Whether it is a program of exported tests, which <tensorvet/gtest.hpp> can turn into a worker.
bool is_test_program(const std::filesystem::path& file);

}  // namespace tensorvet
