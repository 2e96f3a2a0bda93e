#pragma once

#include "ops/common/mistakes.hpp"

namespace tensorvet::grid_sample {

/// What the fresh cases for a mistake must have for it to show.
struct Showcase {
  enum class Points : uint8_t {
    /// So far inside the image that padding plays no part.
    kInterior,
    kTies,
    /// For nearest, closer to a tie than `format` can tell.
    kNearTies,
    /// Less than two pixels beyond the edges.
    kEdges,
    kOutside
  };
  Points points = Points::kInterior;
  DType format = DType::kFloat32;
  /// What to give the input at `input`, in place of the finding's own way to lie in memory.
  std::optional<Overlooked> overlooked;
  size_t input = 0;
};

std::span<const Mistake> mistakes();
bool explains(const Mistake& mistake, const Case& c, const Observation& observation,
              const Policy& policy);
Case as_taken(const Mistake& mistake, const Case& c);
const Showcase& showcase_of(const Mistake& mistake);

}  // namespace tensorvet::grid_sample
