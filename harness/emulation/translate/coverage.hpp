#pragma once

// What the emulation does not cover. Its headers may be included, and it fails where it is used.

#include <string>
#include <string_view>

namespace tensorvet::emulation {

/// The header in emulation/include that stands in for the toolkit's of that name, such as
/// cub/cub.cuh. Empty if the name is none of the toolkit's, or has a header of its own here.
std::string_view stand_in_for(std::string_view name);

/// For source that has not compiled: throws SetupError at its first use of what is not covered.
void refuse_uncovered_names(std::string_view preprocessed);

/// Begins the message of a call of tensorvet_uncovered(), by which instrument() finds it.
inline constexpr std::string_view kUncoveredMark = "tensorvet does not cover: ";

/// Throws SetupError. The message has the place and the cause.
[[noreturn]] void refuse_uncovered(const std::string& message);

}  // namespace tensorvet::emulation
