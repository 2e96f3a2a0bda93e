// The usual mistakes in a contiguity test, each as the answer that it gives.

#include "ops/common/mistakes.hpp"
#include "ops/common/features.hpp"
#include "ops/is_contiguous/operation.hpp"

namespace tensorvet::is_contiguous {
namespace {

template <class Stride, class Product = Stride>
bool same_as(uint64_t stride, uint64_t product) {
  return static_cast<Stride>(stride) == static_cast<Product>(product);
}

bool same_magnitude(uint64_t a, uint64_t b) { return a == b || a + b == 0; }

/// The usual loop, from the innermost axis out. The defaults make it right.
struct Scan {
  enum class Empty : uint8_t { kYes, kNo, kNoRule, kCountsAsOne, kStops };
  enum class Unit : uint8_t { kSkipped, kCompared, kInnermostCompared };

  Empty empty = Empty::kYes;
  Unit unit = Unit::kSkipped;
  bool (*same)(uint64_t stride, uint64_t product) = same_as<uint64_t>;

  bool operator()(const Tensor& tensor) const {
    if (tensor.empty() && empty <= Empty::kNo) return empty == Empty::kYes;
    if (tensor.null_strides) return true;
    uint64_t product = 1;
    for (size_t axis = tensor.rank(); axis-- > 0;) {
      const auto extent = static_cast<uint64_t>(tensor.shape[axis]);
      if (extent == 0 && empty == Empty::kStops) return true;
      const bool skips_units =
          unit == Unit::kSkipped || (unit == Unit::kInnermostCompared && axis + 1 < tensor.rank());
      if (extent == 1 && skips_units) continue;
      if (!same(static_cast<uint64_t>(tensor.strides[axis]), product)) return false;
      product *= extent == 0 && empty == Empty::kCountsAsOne ? 1 : extent;
    }
    return true;
  }
};

bool dense_in_some_order(const Tensor& tensor) { return is_dense(in_memory_order(tensor)); }

bool dense_by_rows_or_columns(const Tensor& tensor) {
  std::vector<size_t> order = axes_of(tensor);
  std::reverse(order.begin(), order.end());
  return is_dense(tensor) || is_dense(with_axes(tensor, order));
}

bool last_stride_is_one(const Tensor& tensor) { return !matters(tensor, Overlooked::kLastStride); }

/// Turns a small dense descriptor into one on which a mistake may show.
using Twist = void (*)(Tensor&, Choices&);

int64_t& any_of(Dims& dims, Choices& choices) { return dims[choices.below(dims.size())]; }

void make_empty(Tensor& tensor, Choices& choices) {
  const Dims before = tensor.strides;
  const size_t zero = choices.below(tensor.rank());
  tensor.shape[zero] = 0;
  tensor.strides = choices.one_in(6) ? before : dense_strides(tensor.shape);
  if (choices.one_in(2)) std::fill_n(tensor.strides.begin(), zero, 0);
  if (choices.one_in(6)) tensor.strides.assign(tensor.rank(), 0);
  if (choices.one_in(3)) any_of(tensor.strides, choices) += choices.between(1, 9);
}

void add_unit_axis(Tensor& tensor, Choices& choices) {
  const size_t unit = choices.one_in(3) ? tensor.rank() - 1 : choices.below(tensor.rank());
  tensor.shape[unit] = 1;
  tensor.strides = dense_strides(tensor.shape);
  if (choices.percent(80)) tensor.strides[unit] *= choices.pick<int64_t>({0, 2, 7, 1000});
}

void reverse_axes(Tensor& tensor, Choices& choices) {
  for (int64_t& stride : tensor.strides) stride *= choices.sign();
}

void shuffle_axes(Tensor& tensor, Choices& choices) {
  std::vector<size_t> order = axes_of(tensor);
  std::reverse(order.begin(), order.end());
  if (choices.one_in(2)) std::swap(order.front(), order[choices.below(order.size())]);
  tensor = with_axes(tensor, order);
}

template <int kBits>
void pass_limit(Tensor& tensor, Choices& choices) {
  if (tensor.rank() < 2) return;
  tensor.shape[1 + choices.below(tensor.rank() - 1)] =
      (int64_t{1} << (kBits + choices.between(0, 2))) + choices.between(0, 99);
  tensor.strides = dense_strides(tensor.shape);
  int64_t& stride = tensor.strides[0];
  if (kBits > 32) {
    stride += choices.pick<int64_t>({0, 1, 1, -1, -1, 1000});
  } else {
    stride = choices.pick<int64_t>({stride, stride, static_cast<int32_t>(stride),
                                    static_cast<uint32_t>(stride), stride + (int64_t{1} << 32)});
  }
}

void widen_a_stride(Tensor& tensor, Choices& choices) {
  int64_t& stride = any_of(tensor.strides, choices);
  stride = static_cast<int64_t>(static_cast<uint64_t>(stride) * choices.between(1, 3) + 1);
}

struct Model {
  std::function<bool(const Tensor&)> answer;
  Twist twist;
};

void add_scans(Catalog<Model>& list) {
  using Empty = Scan::Empty;
  using Unit = Scan::Unit;
  const std::string no_rule = "no rule for empty tensors";
  list.add("empty-rule", "none", no_rule + ": their strides are compared like any others",
           {Scan{Empty::kNoRule}, make_empty});
  list.add("empty-rule", "as-one", no_rule + ": their strides are compared, with 0 counted as 1",
           {Scan{Empty::kCountsAsOne}, make_empty});
  list.add("empty-rule", "stops",
           no_rule + " before the scan: it sees an extent of 0 only if no wrong stride comes first",
           {Scan{Empty::kStops}, make_empty});
  list.add("empty-rule", "never", "an empty tensor is never called contiguous",
           {Scan{Empty::kNo}, make_empty});
  list.add("unit-axis", "any", "strides of axes of extent 1 are compared",
           {Scan{.unit = Unit::kCompared}, add_unit_axis});
  list.add("unit-axis", "last", "the last stride is compared even where its extent is 1",
           {Scan{.unit = Unit::kInnermostCompared}, add_unit_axis});
  list.add("sign-ignored", "", "the sign of a stride is ignored",
           {Scan{.same = same_magnitude}, reverse_axes});
  list.add("narrow-product", "int32", "the product of the extents is kept in an int32",
           {Scan{.same = same_as<int64_t, int32_t>}, pass_limit<31>});
  list.add("narrow-product", "uint32", "the product of the extents is kept in a uint32",
           {Scan{.same = same_as<uint64_t, uint32_t>}, pass_limit<31>});
  list.add("narrow-product", "compared", "only the low 32 bits of a stride are compared",
           {Scan{.same = same_as<uint32_t>}, pass_limit<31>});
  list.add("narrow-product", "float64", "strides are compared as float64 values",
           {Scan{.same = same_as<double>}, pass_limit<53>});
}

Catalog<Model> list_mistakes() {
  Catalog<Model> list;
  add_scans(list);
  list.add("axis-order", "any", "a tensor that is dense in any order of its axes passes",
           {dense_in_some_order, shuffle_axes});
  list.add("axis-order", "column-major", "a column-major tensor passes too",
           {dense_by_rows_or_columns, shuffle_axes});
  list.add("offset-counts", "", "a tensor with a byte_offset is never called contiguous",
           {[](const Tensor& t) { return t.byte_offset == 0 && is_dense(t); },
            [](Tensor& t, Choices& choices) {
              t.byte_offset = choices.pick<int64_t>({0, 1, 2, 3, 16, 256}) *
                              static_cast<int64_t>(size_of(t.dtype));
            }});
  list.add("null-strides", "", "a tensor with NULL strides is never called contiguous",
           {[](const Tensor& t) { return !t.null_strides && is_dense(t); },
            [](Tensor& t, Choices& choices) { t.null_strides = choices.percent(70); }});
  list.add("strides-ignored", "all", "strides are ignored: every tensor is called contiguous",
           {[](const Tensor&) { return true; }, widen_a_stride});
  list.add("strides-ignored", "outer", "only the last stride is looked at",
           {last_stride_is_one, widen_a_stride});
  return list;
}

const Catalog<Model>& catalog() {
  static const Catalog<Model> list = list_mistakes();
  return list;
}

}  // namespace

std::span<const Mistake> UsualMistakes::mistakes() const { return catalog().mistakes(); }

bool UsualMistakes::explains(const Mistake& mistake, const Case& c, const Observation& observation,
                             const Policy& policy) const {
  const Output* const output = result_of(observation);
  if (!output || !checked_count(c.inputs[0].shape)) return !judge(c, observation, policy).failed();
  const bool answer = catalog().model_of(mistake).answer(c.inputs[0]);
  return dtype_of(output->dtype) == DType::kBool && output->shape.empty() &&
         all_values(*output, [&](Number value) { return (value != 0) == answer; });
}

std::optional<Case> UsualMistakes::test_of(const Mistake& suspect, const Case& finding,
                                           const Draw& draw) const {
  // An answer is one bit, too little to tell a second fault on one shape from a wrong suspect. So
  // shapes are drawn as values are, and no failure is set aside for its shape.
  Choices& choices = draw.values;
  Tensor tensor = finding.inputs[0];
  const size_t rank = std::max<size_t>(tensor.rank(), 1) + choices.pick<size_t>({0, 0, 1, 2});
  tensor.shape.resize(std::min(rank, kMaxRank));
  for (int64_t& extent : tensor.shape) extent = choices.between(2, rank > 4 ? 3 : 7);
  tensor.strides = dense_strides(tensor.shape);
  tensor.null_strides = false;
  catalog().model_of(suspect).twist(tensor, choices);
  if (!tensor.null_strides && choices.one_in(5)) widen_a_stride(tensor, choices);
  if (!checked_count(tensor.shape)) return std::nullopt;
  return Case{finding.op, finding.attributes, {std::move(tensor)}};
}

}  // namespace tensorvet::is_contiguous
