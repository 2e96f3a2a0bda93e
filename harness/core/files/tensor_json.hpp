#pragma once

#include "core/cases/tensor.hpp"
#include "core/files/json.hpp"

namespace tensorvet {

/// Checks that every element is backed by data. A `descriptor_only` needs none, and its numbers
/// may be anything.
Tensor read_tensor(const Node& node, bool descriptor_only);
Json to_json(const Tensor& tensor);
/// Of a node that has the key `npy`, and perhaps `dtype`.
Tensor read_array(const Node& node);
/// Those keys, for a tensor that is too large to write out and still equals its file.
std::optional<Json> array_json(const Tensor& tensor);

Dims read_dims(const Node& node, int64_t lowest);
/// The components of an array of elements, not yet rounded to `dtype`.
std::vector<Number> read_values(const Node& node, DType dtype);
Json values_json(const std::vector<Number>& components, DType dtype);
/// One component, in a form that reads back exactly.
Json number_json(Number value, DType dtype);

/// One number, which may be "nan", "inf" or "-inf".
Number read_number(const Node& node, DType dtype);

}  // namespace tensorvet
