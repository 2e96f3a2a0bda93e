#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tensorvet {

inline constexpr size_t kMaxFileBytes = size_t{64} << 20;

/// The whole file. Throws SetupError if it cannot be read or is larger than kMaxFileBytes.
std::string read_file(const std::filesystem::path& path);

/// Replaces a file in one step, so that a kill or a full disk never leaves half of one. Creates
/// its folder. "-" is standard output. Throws SetupError.
void write_file(const std::filesystem::path& path, std::string_view text);

/// The same, but it keeps what the file has, and starts after an empty line.
void append_to_file(const std::filesystem::path& path, std::string_view text);

/// Throws SetupError now if write_file() would fail later for want of a writable folder.
void require_writable(const std::filesystem::path& folder);

}  // namespace tensorvet
