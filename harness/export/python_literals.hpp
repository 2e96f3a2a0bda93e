#pragma once

// Values as Python expressions. They use NumPy as `np`, and helpers of templates/common.py.in.

#include "export/reproducer.hpp"

namespace tensorvet {

std::string python_tuple(const Dims& dims);
/// A component, exactly.
std::string python_exact(DType dtype, Number value);
/// The elements at these storage indices, as a flat array.
std::string values_at(const Tensor& tensor, const Dims& places);
/// The storage index of each element.
Dims places_of(const Tensor& tensor);
/// The memory behind the data pointer, as a flat array.
std::string storage_of(const Tensor& tensor);
/// The arguments of a Tensor() after its values.
std::string descriptor_of(const Tensor& tensor);
std::string python_value(const Attribute& attribute);
/// The keyword arguments of a Producer() after its tensor, and those of exported() likewise.
std::string offer_keywords(const Offer& offer);
std::string demand_keywords(const CallPlan& plan, bool keeps_read_only);
std::string python_dict(const Attributes& attributes);
/// Each of `options` is KEY=VALUE.
std::string python_options(const std::vector<std::string>& options);
std::string python_code(DLDataType type);
/// The list that assert_within() takes.
std::string python_ranges(const Reproducer& reproducer);

}  // namespace tensorvet
