#pragma once

#include "core/cases/case.hpp"

namespace tensorvet {

/// The optional part of an operation that ONNX has an operator for.
struct OnnxOperator {
  virtual ~OnnxOperator() = default;

  /// Empty if there is none. It has the same inputs and attributes, apart from `opset`.
  virtual std::string_view onnx_type() const { return {}; }
  /// The call with an `opset`, and without the attributes that ONNX lacks.
  virtual Case in_onnx_terms(const Case& c) const { return c.bare(); }
};

}  // namespace tensorvet
