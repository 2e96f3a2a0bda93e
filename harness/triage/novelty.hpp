#pragma once

#include "triage/cause.hpp"

namespace tensorvet {

/// Remembers which features and small sizes some cases have had, and which features they lacked.
class Novelty {
 public:
  /// Whether a case shows anything that none of those noted has shown.
  bool is_new(const Traits& traits) const {
    if ((traits.features & ~present_).any() || (~traits.features & ~absent_).any()) return true;
    for (size_t i = 0; i < traits.sizes.size(); ++i) {
      if (i >= sizes_.size() || (sizes_[i] & bit_of(traits.sizes[i])) == 0) return true;
    }
    return false;
  }

  void note(const Traits& traits) {
    present_ |= traits.features;
    absent_ |= ~traits.features;
    if (sizes_.size() < traits.sizes.size()) sizes_.resize(traits.sizes.size());
    for (size_t i = 0; i < traits.sizes.size(); ++i) sizes_[i] |= bit_of(traits.sizes[i]);
  }

 private:
  static uint32_t bit_of(int64_t size) {
    return 1U << (size >= 0 && size <= SizeNeed::kSmall ? size : SizeNeed::kSmall + 1);
  }

  FeatureSet present_;
  FeatureSet absent_;
  std::vector<uint32_t> sizes_;
};

}  // namespace tensorvet
