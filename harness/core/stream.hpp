#pragma once

// From a seed, or from a fuzzer's bytes, to cases.

#include "core/operation.hpp"

namespace tensorvet {

/// Generated cases come in blocks, each with a stream of its own. That is what lets any number of
/// jobs run the same cases.
inline constexpr size_t kBlockCases = 256;

/// Block number `block` of the cases of `seed`.
std::vector<Case> generate_block(Operations operations, uint64_t seed, uint64_t block);

/// The calls that a fuzzer's input stands for: one case, perhaps with one before it in `after`.
Case case_from_bytes(const Operation& op, std::span<const uint8_t> bytes);

}  // namespace tensorvet
