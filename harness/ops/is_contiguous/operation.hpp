#pragma once

#include "core/parts.hpp"

namespace tensorvet::is_contiguous {

/// It goes by Tensor::strides even where the pointer is NULL, so the axes may be put in any order.
const Operation& operation();

Tensor draw_descriptor(Choices& choices);
/// Gives a descriptor new strides, at or near the edge between contiguous and not.
void draw_strides(Choices& choices, Tensor& tensor);

struct UsualMistakes : Diagnoses {
  std::span<const Mistake> mistakes() const override;
  bool explains(const Mistake& mistake, const Case& c, const Observation& observation,
                const Policy& policy) const override;
  std::optional<Case> test_of(const Mistake& suspect, const Case& finding,
                              const Draw& draw) const override;
};

}  // namespace tensorvet::is_contiguous
