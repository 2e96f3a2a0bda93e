#pragma once

// Changes to a node that both generating and shrinking make.

#include "ops/onnx/node.hpp"

namespace tensorvet::onnx {

/// Dense, with the elements of `tensor` in row-major order, repeated or cut short.
Tensor reshaped(const Tensor& tensor, Dims shape);
/// Sets the elements from `begin` up to `end`.
void set_elements(Tensor& tensor, int64_t begin, int64_t end, Number value);
/// Gives every axis of extent `from`, in any input, the extent `to`.
void resize_shared(Case& c, int64_t from, int64_t to);

/// Leaves an input or an output out. With `trims`, the node's list loses the blanks at its end.
void leave_out(Case& c, const std::string& name, bool trims);
/// Whether an input is a constant of the model.
void set_constant(Case& c, const std::string& name, bool is_constant);
/// Converts the inputs, and declares the outputs, that have one of these names.
void set_dtype(Case& c, const std::vector<std::string>& names, DType dtype);

/// The numbers of an attribute, which can be put back.
struct Numbers {
  /// A text has none.
  explicit Numbers(const Attribute& attribute);
  Attribute to_attribute() const;

  std::string name;
  std::vector<Number> values;
  bool is_list;
  bool is_real;
  bool is_text;
};

}  // namespace tensorvet::onnx
