// The usual mistakes in an import or an export, each as the tensor that it reads back.

#include "ops/common/mistakes.hpp"
#include "ops/common/round_trip.hpp"

namespace tensorvet::round_trip {
namespace {

/// Without any of these, the mistake is to give only zeros.
struct Model {
  std::optional<Overlooked> overlooked;
  /// The type that each value passes through.
  std::optional<DType> format;
  bool strides_in_bytes = false;
  /// The first component of each value that has the wrong sign.
  std::optional<int> negated_from;
};

Catalog<Model> list_mistakes() {
  Catalog<Model> list;
  add_overlooked(list, "tensor", [](Overlooked what) { return Model{what}; });
  for (const DType format : {DType::kFloat64, DType::kFloat32}) {
    const std::string name(name_of(format));
    list.add("precision", "values-" + name, "values pass through " + name, {.format = format});
  }
  list.add("strides-in-bytes", "", "strides count bytes, not elements", {.strides_in_bytes = true});
  list.add("negated", "", "every value has the wrong sign", {.negated_from = 0});
  list.add("conjugated", "", "every imaginary part has the wrong sign", {.negated_from = 1});
  list.add("all-zeros", "", "every element reads back as 0", {});
  return list;
}

const Catalog<Model>& catalog() {
  static const Catalog<Model> list = list_mistakes();
  return list;
}

}  // namespace

std::span<const Mistake> RoundTrip::mistakes() const { return catalog().mistakes(); }

bool RoundTrip::explains(const Mistake& mistake, const Case& c, const Observation& observation,
                         const Policy& policy) const {
  const Model& model = catalog().model_of(mistake);
  if (model.overlooked && strays_by(c, 0, *model.overlooked, observation)) return true;
  const Tensor& tensor = c.inputs[0];
  const Verdict verdict = judge(c, observation, policy);
  // What an export's descriptor leads to may be no memory at all.
  const bool is_unreachable = observation.has(Fault::Type::kUnreachableResult);
  if (model.strides_in_bytes) {
    if (verdict.failed() && !is_unreachable && !verdict.element) return false;
    return observation.has(Event::kStridesLikeBytes) ||
           (!verdict.failed() &&
            (!result_of(observation) || size_of(tensor.dtype) == 1 || count_of(tensor.shape) < 2));
  }
  if (is_unreachable) {
    return model.overlooked && matters(tensor, *model.overlooked) &&
           !observation.has(Event::kStridesLikeBytes);
  }
  // An odd dtype is judged by its bits, and no mistake here is about descriptors.
  std::optional<Observation> as_usual;
  if (plan(c).offer.is_odd()) {
    if (!verdict.element) return !verdict.failed();
    as_usual = observation;
    as_usual->outputs[0].dtype = dlpack_type_of(tensor.dtype);
  }
  const Output* const output = result_of(as_usual ? *as_usual : observation);
  if (!output) return !verdict.failed();
  if (dtype_of(output->dtype) != tensor.dtype || output->shape != tensor.shape) return false;
  if (!model.overlooked && !model.format && !model.negated_from) {
    return all_values(*output, [](Number value) { return value == 0; });
  }
  const auto copies = [&](const Tensor& seen) {
    const auto oracle = make_oracle([&](int64_t element, int component, Acceptable& out) {
      Number value = seen.at(seen.locate(element), component);
      if (model.format) value = narrowed(*model.format, value);
      if (model.negated_from && component >= *model.negated_from) value = -value;
      out.free = is_integer(seen.dtype) && value > highest_of(seen.dtype);
      out.allow(value);
    });
    return fits(*output, *oracle, policy);
  };
  if (!model.overlooked || !matters(tensor, *model.overlooked)) return copies(tensor);
  const auto sees = [&](std::optional<uint8_t> poison) {
    const std::optional<Tensor> seen = misread(tensor, *model.overlooked, poison);
    return seen && copies(*seen);
  };
  return sees(std::nullopt) || std::ranges::any_of(kGapBytes, sees);
}

std::optional<Case> RoundTrip::test_of(const Mistake& suspect, const Case& finding,
                                       const Draw& draw) const {
  const Tensor& old = finding.inputs[0];
  Dims shape = old.shape;
  if (shape.size() < 3) shape.resize(shape.size() + (draw.wide || draw.shapes.one_in(3)), 1);
  for (int64_t& extent : shape) {
    extent =
        std::max(extent, shape.size() > 4 ? draw.shapes.between(1, 2) : draw.shapes.between(2, 5));
  }
  Tensor tensor = describe_like(old, shape, catalog().model_of(suspect).overlooked, draw.shapes);
  const auto value = [&]() -> Number {
    if (old.dtype == DType::kBool) return draw.values.one_in(2);
    if (!is_integer(old.dtype)) return 1 + 99 * draw.values.unit();
    return 1 + draw.values.below(static_cast<uint64_t>(highest_of(old.dtype) / 2));
  };
  if (!fill_storage(tensor, value)) return std::nullopt;
  return Case{finding.op, finding.attributes, {std::move(tensor)}};
}

}  // namespace tensorvet::round_trip
