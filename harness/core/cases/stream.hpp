#pragma once

// From a seed, or from a fuzzer's bytes, to cases.

#include "core/operation.hpp"

namespace tensorvet {

/// Generated cases come in blocks, each with a stream of its own. That is what lets any number of
/// jobs run the same cases.
inline constexpr size_t kBlockCases = 256;

/// The cases of one seed.
class Stream {
 public:
  struct Source {
    const Operation* op;
    Aim aim;
    /// If set, only cases that pass this are kept. It is for what an aim cannot say.
    std::function<bool(const Case&, const FeatureSet&)> filter;

    bool is_open() const { return aim.is_open() && !filter; }
  };

  /// With `shapes`, each operation has only so many calls, which differ from case to case in their
  /// values alone. A source whose wanted features cannot be generated is left out.
  Stream(const std::vector<Source>& sources, uint64_t seed, std::optional<size_t> shapes = {});

  bool empty() const { return lanes_.empty(); }
  std::vector<Case> block(uint64_t index) const;

 private:
  struct Lane : Source {
    /// The calls to repeat with other values, if shapes are limited.
    std::vector<Case> patterns;
    /// Its share of the cases.
    uint64_t weight;
  };

  const Lane& draw_lane(Choices& choices) const;

  std::vector<Lane> lanes_;
  uint64_t seed_;
};

/// The features of the cases that are about one of `rules`: an empty set if every case is, and
/// nothing if none is.
std::optional<FeatureSet> features_about(const Operation& op, std::span<const Rule* const> rules);

/// The calls that a fuzzer's input stands for: one case, perhaps with one before it in `after`.
Case case_from_bytes(const Operation& op, std::span<const uint8_t> bytes);

}  // namespace tensorvet
