#pragma once

// Making calls of a declared operation: first their outline, and from that their tensors.

#include "core/cases/arrange.hpp"
#include "ops/declared/binding.hpp"
#include "ops/declared/values.hpp"

namespace tensorvet::declared {

/// All of a valid call but how its tensors lie in memory, and what they hold. It borrows the
/// declaration.
class Outline {
 public:
  /// With the least extents, and the first dtypes and values of attributes.
  explicit Outline(const Declaration& declaration);

  void set_attribute(size_t attribute, size_t value);
  /// For an input that shares no other's. Those that share its dtype get that too.
  void set_dtype(size_t input, DType dtype);

  /// The elements and the bytes of all its tensors.
  struct Size {
    int64_t elements = 0;
    int64_t bytes = 0;
  };
  /// Nothing if there is no such call, as when an extent is negative, or an index has no value that
  /// it could take.
  std::optional<Size> size() const;

  using Layout = std::function<Arrangement(size_t input, const Dims& shape, DType dtype)>;
  /// It must have a size. An input is dense without a `layout`, and where that does not suit it.
  Case call(const Operation& op, Choices& choices, Scale scale, const Layout& layout = {}) const;

  Variables variables{};

 private:
  const Declaration* declaration_;
  std::vector<DType> dtypes_;
  Attributes attributes_;
};

/// The product of the axes, which bounds the steps of most kernels.
int64_t product_of_axes(const Declaration& declaration, const Variables& variables);
/// The dtype of an output, in a call whose inputs have these.
template <class DTypeOf>
DType dtype_of_output(const Operand& output, DTypeOf dtype_of_input) {
  return output.dtype_of ? dtype_of_input(*output.dtype_of) : output.dtypes[0];
}

/// Each way to make a valid call wrong in one place.
std::vector<Breach> breaches_of(const Declaration& declaration);
/// `valid` with that breach, if it can have it. `upward` picks between a rank, an extent or an
/// index that is too high and one that is too low, and between a wider dtype and a narrower one.
std::optional<Case> with_breach(const Declaration& declaration, const Case& valid,
                                const Breach& breach, bool upward, Choices& choices);

}  // namespace tensorvet::declared
