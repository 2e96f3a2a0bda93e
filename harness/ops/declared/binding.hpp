#pragma once

// Reading a case in the terms of a declaration: which extent each axis has, and what is wrong.

#include "ops/declared/declaration.hpp"

namespace tensorvet::declared {

/// One way in which a call departs from its declaration.
struct Breach {
  enum class Type : uint8_t {
    kAttribute,
    /// An axis is outside its limits, or an output's extent is negative or has no value.
    kAxis,
    /// These are of the input `input`.
    kRank,
    kDType,
    kExtent,
    kValue
  };
  Type type;
  size_t input = 0;
  /// For kExtent.
  size_t dimension = 0;
};

struct Binding {
  /// In an invalid call, an axis that no input settles has its least extent.
  Variables variables{};
  std::vector<Breach> breaches;

  bool is_valid() const { return breaches.empty(); }
};

Binding bind_call(const Declaration& declaration, const Case& c);
/// The same, but it looks at no dtype and at no element.
Binding bind_shapes(const Declaration& declaration, const Case& c);

/// That of the case, or the default where it has none.
const Attribute& attribute_in(const Case& c, const DeclaredAttribute& attribute);
/// Nothing if an extent is negative or has no value.
std::optional<Dims> shape_of(const Operand& operand, const Variables& variables);
/// Whether two indices may lead to one place in memory.
bool may_overlap(const Tensor& tensor);
/// Whether two elements have one value.
bool has_repeats(const Tensor& tensor);

}  // namespace tensorvet::declared
