// Two runtimes on one call. Neither is the oracle, so the tolerance only keeps rounding and usual
// approximations from counting as a difference.

#include <cmath>

#include "core/verdicts/reference.hpp"
#include "ops/onnx/operation.hpp"

namespace tensorvet::onnx {
namespace {

/// What ONNX's own tests allow.
constexpr double kRelative = 1e-3;
/// Of the largest value among the inputs and the output, for terms that cancel.
constexpr double kCancelled = 1e-5;
constexpr double kHalfRoundings = 8;
constexpr size_t kMaxRecordedBytes = 1 << 14;

/// Nothing if its values cannot be read.
std::optional<DType> readable_dtype(const Output& output) {
  const std::optional<DType> dtype = dtype_of(output.dtype);
  const bool whole = dtype && has_values(*dtype) &&
                     checked_count(output.shape) == output.values.size() / size_of(*dtype);
  return whole ? dtype : std::nullopt;
}

/// With the tolerance that the other runtime gets.
LiteralOutput stated(const Case& c, const Output& output, DType dtype) {
  LiteralOutput literal{output.shape};
  const auto count = static_cast<int64_t>(output.values.size() / size_of(component_of(dtype)));
  double largest = 1;
  for (int64_t i = 0; i < count; ++i) {
    const Number value = literal.values.emplace_back(load(dtype, output.values.data(), i));
    if (std::isfinite(value)) largest = std::max(largest, static_cast<double>(std::fabs(value)));
  }
  if (!is_float(component_of(dtype))) return literal;
  for (const Tensor& tensor : c.inputs) {
    if (is_float(tensor.dtype)) largest = std::max(largest, largest_magnitude(tensor));
  }
  const double half =
      std::max(half_rounding(c), is_half(dtype) ? std::ldexp(1.0, -precision_of(dtype)) : 0);
  literal.rtol = std::max(kRelative, kHalfRoundings * half);
  literal.atol = largest * std::max(kCancelled, half);
  return literal;
}

/// ONNX does not say what follows from an overflow or a NaN.
bool has_comparable_values(const Case& c) {
  const auto is_extreme = [](const Tensor& tensor) {
    constexpr double kExact = 1 << 24;
    bool extreme = false;
    for_each_element(tensor,
                     [&](int64_t at) { extreme |= !(std::fabs(tensor.at<double>(at)) < kExact); });
    return extreme;
  };
  return !c.attributes.find(kRandom) && std::ranges::none_of(c.inputs, is_extreme);
}

std::optional<int64_t> first_difference(const Output& given, DType dtype,
                                        const LiteralOutput& other) {
  const int parts = components_of(dtype);
  for (int64_t i = 0; i < count_of(given.shape) * parts; ++i) {
    const Number wanted = other.value_at(i / parts, static_cast<int>(i % parts), dtype);
    const Number error = std::fabs(load(dtype, given.values.data(), i) - wanted);
    if (std::isfinite(wanted) && !(error <= other.atol + other.rtol * std::fabs(wanted))) {
      return i / parts;
    }
  }
  return std::nullopt;
}

std::vector<LiteralOutcome> record_of(const Case& c, const std::vector<Output>& others) {
  const Expectation oracle = c.op->expect(c);
  LiteralOutcome outcome;
  for (size_t i = 0; i < std::min(others.size(), oracle.outputs.size()); ++i) {
    const std::optional<DType> dtype = readable_dtype(others[i]);
    const DType written = oracle.outputs[i].dtype;
    if (!dtype || others[i].values.size() > kMaxRecordedBytes) return {};
    if (dtype != written && (written != DType::kFloat64 || is_complex(*dtype))) return {};
    outcome.outputs.push_back(stated(c, others[i], *dtype));
  }
  if (outcome.outputs.size() != oracle.outputs.size()) return {};
  return {outcome};
}

}  // namespace

std::optional<Verdict> Operator::compare(const Case& c, const Observation& seen,
                                         const Policy& policy) const {
  // The `expect` of a saved disagreement stands in for the reference, where the run has none.
  const bool is_record = std::ranges::count(c.rules, definition_->agreement.id) != 0;
  if (!c.expect.empty() && !is_record) return std::nullopt;
  Verdict verdict{.gave_result = seen.ending == Ending::kReturned};
  const bool asks = policy.reference && !policy.reference->is_itself();
  if (!verdict.gave_result || (!asks && (c.expect.empty() || c.expect[0].error))) return verdict;
  const Observation other =
      asks ? policy.reference->call(c) : observation_of(c.expect[0], expect(c));
  if (other.ending != Ending::kReturned) return verdict;

  for (size_t i = 0; i < std::min(seen.outputs.size(), other.outputs.size()); ++i) {
    const Output& own = seen.outputs[i];
    const std::optional<DType> dtype = readable_dtype(own);
    const std::optional<DType> other_dtype = readable_dtype(other.outputs[i]);
    if (!dtype || !other_dtype) continue;
    const bool alike =
        own.shape == other.outputs[i].shape &&
        (asks ? dtype == other_dtype : is_complex(*dtype) == is_complex(*other_dtype));
    std::optional<int64_t> element;
    if (alike && has_comparable_values(c)) {
      element = first_difference(
          own, *dtype, asks ? stated(c, other.outputs[i], *dtype) : c.expect[0].outputs[i]);
      verdict.elements_judged += count_of(own.shape);
    }
    if (alike && !element) continue;
    return Verdict{.kind = Kind::kDisagreement,
                   .mismatch = alike ? Mismatch::kOtherValue : Mismatch::kOtherShape,
                   .broken = &definition_->agreement,
                   .disagreement = std::make_shared<const Disagreement>(
                       Disagreement{i, other.outputs[i], element, record_of(c, other.outputs)})};
  }
  return verdict;
}

}  // namespace tensorvet::onnx
