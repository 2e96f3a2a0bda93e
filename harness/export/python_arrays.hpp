#pragma once

// Tensors as Python statements.

#include "core/cases/tensor.hpp"

namespace tensorvet {

/// Where a script keeps an array.
enum class ArrayMemory : uint8_t {
  kPlain,
  /// At the start of a page, and followed by such bytes as kPadded has.
  kAligned,
  /// Amid bytes that are NaN in every float type.
  kPadded,
  /// Against an inaccessible page.
  kGuarded
};

struct ArrayStyle {
  /// "np" or "torch"
  std::string_view module = "np";
  ArrayMemory memory = ArrayMemory::kPlain;
  /// As in the front placement: a guard comes first, and the gaps between elements are poisoned.
  bool front = false;
  bool on_cuda = false;
};

std::string python_tuple(const Dims& dims);
/// A component, in digits that Python reads back exactly.
std::string python_exact(DType dtype, Number value, std::string_view module);
std::string python_dtype(DType dtype, std::string_view module);

/// Sets `name` to the memory behind the data pointer, as a flat array.
std::string storage_statements(std::string_view name, const Tensor& tensor, ArrayStyle style);
/// Sets `name` to an array with the tensor's shape, strides and values.
std::string array_statements(std::string_view name, const Tensor& tensor, ArrayStyle style);
/// The functions that such statements in `code` call.
std::string array_helpers(std::string_view code, bool front);

}  // namespace tensorvet
