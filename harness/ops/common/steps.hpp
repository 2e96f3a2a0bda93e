#pragma once

// Simplification steps that apply to the inputs of any operation.

#include "core/cases/arrange.hpp"
#include "core/operation.hpp"

namespace tensorvet {

class Steps {
 public:
  explicit Steps(const Case& c) : case_(c) {}

  /// A step that edits a copy of the case.
  void edit(std::function<void(Case&)> change);
  /// A step that replaces one input.
  void replace(size_t input, std::function<Tensor(const Tensor&)> change);

  /// Without each of the attributes in turn.
  void drop_attributes();
  /// Shorter runs along one axis of each of `inputs`, which have the same extent there.
  void slices(const std::vector<size_t>& inputs, size_t axis);
  void drop_axes(size_t input);
  /// Towards dense row-major at offset 0.
  void arrangement(size_t input);
  /// Towards float32, or the usual member of the dtype's family.
  void dtype(size_t input);
  /// Towards zeros, ones and short numbers.
  void values(size_t input);
  /// All of the above for one input.
  void everything(size_t input);

  std::vector<Step> take() { return std::move(steps_); }

 private:
  void rearrange(size_t input, std::function<void(Arrangement&)> change);

  const Case& case_;
  std::vector<Step> steps_;
};

}  // namespace tensorvet
