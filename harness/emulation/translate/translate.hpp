#pragma once

#include <string>
#include <string_view>

namespace tensorvet::emulation {

/// Turns preprocessed CUDA source into C++ for the headers in emulation/include. Every token keeps
/// its line. Throws SetupError, with the file and line, for what it cannot translate.
/// `links_device_code` is nvcc's -rdc=true.
std::string translate(std::string_view preprocessed, bool links_device_code = false);

}  // namespace tensorvet::emulation
