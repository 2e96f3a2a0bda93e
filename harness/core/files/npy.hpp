#pragma once

// NumPy's .npy files, in versions 1 to 3.

#include <filesystem>
#include <span>

#include "core/cases/tensor.hpp"

namespace tensorvet {

/// All the inputs of a call must fit the memory that the supervisor shares with a worker.
inline constexpr int64_t kMaxLiteralBytes = int64_t{1000} << 20;

/// A tensor with literal data in this machine's byte order. It keeps the file's memory order.
/// NumPy has no bfloat16, so with `as_bfloat16` any elements of 2 bytes are taken for that. Throws
/// a SetupError that reads on from the file's name.
Tensor parse_npy(std::span<const std::byte> file, bool as_bfloat16 = false);
/// Also sets Tensor::source.
Tensor read_npy(const std::filesystem::path& path, bool as_bfloat16 = false);

/// The file that still holds exactly this tensor, if any.
std::optional<std::string> unchanged_source(const Tensor& tensor);

}  // namespace tensorvet
