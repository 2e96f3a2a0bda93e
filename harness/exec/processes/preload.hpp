#pragma once

// How the library that stands in for `malloc` gets into a Python interpreter, and no further.

#include <filesystem>
#include <string>

namespace tensorvet {

inline constexpr const char* kPreloadVariable = "LD_PRELOAD";
inline constexpr const char* kPreloadFile = "tensorvet-worker-preload.so";

/// The value of LD_PRELOAD that loads `library` before what this process was told to preload.
std::string preload_with(const std::filesystem::path& library);
/// In a worker: takes the library out again, so that the programs that a plug-in starts lack it.
void stop_preloading();

}  // namespace tensorvet
