// Each step that keeps a crash costs a new process, so the steps are few and the boldest come
// first.

#include <map>
#include <set>

#include "ops/common/steps.hpp"
#include "ops/onnx/edits.hpp"
#include "ops/onnx/operation.hpp"

namespace tensorvet::onnx {
namespace {

/// The values of a larger tensor or list are simplified only in halves.
constexpr int64_t kSingleValues = 8;

std::vector<int64_t> extents_below(int64_t extent) {
  const std::set<int64_t> all{1, 2, extent / 2, extent - 1};
  std::vector<int64_t> lower(all.lower_bound(1), all.lower_bound(std::max<int64_t>(extent, 1)));
  if (extent == 0) lower.push_back(1);
  return lower;
}

/// With each extent replaced by its place among those of the call, so that their order stays.
void compress_extents(Case& c) {
  std::set<int64_t> extents{0, 1};
  for (const Tensor& tensor : c.inputs) extents.insert(tensor.shape.begin(), tensor.shape.end());
  int64_t place = 0;
  for (const int64_t extent : extents) resize_shared(c, extent, place++);
}

/// Several steps in one: the values, and perhaps the shapes, the attributes and the model's form.
void simplify_boldly(Steps& steps) {
  enum Shapes : uint8_t { kOnes, kCompressed, kKept };
  constexpr unsigned kForm = 1;
  constexpr unsigned kAttributes = 2;
  // Integers become 0, or else 1, or else stay.
  constexpr unsigned kOneIntegers = 4;
  constexpr unsigned kIntegers = 8;
  for (const Shapes shapes : {kOnes, kCompressed, kKept}) {
    for (unsigned kept = 0; kept <= (kForm | kAttributes | kIntegers); ++kept) {
      steps.edit([=](Case& s) {
        if (shapes == kCompressed) compress_extents(s);
        for (Tensor& tensor : s.inputs) {
          Dims shape = tensor.shape;
          for (int64_t& extent : shape) extent = std::min<int64_t>(extent, 1);
          if (shapes == kOnes) tensor = reshaped(tensor, shape);
          if (is_float(tensor.dtype) || (kept & kIntegers) == 0) {
            set_elements(tensor, 0, INT64_MAX,
                         !is_float(tensor.dtype) && (kept & kOneIntegers) != 0);
          }
        }
        for (const Attribute& attribute : std::vector(s.attributes.items())) {
          if (is_plain(s, attribute) && (kept & kAttributes) == 0)
            s.attributes.erase(attribute.name);
        }
        if ((kept & kForm) != 0) return;
        s.attributes.erase(kRanks);
        s.attributes.erase(kConstants);
      });
    }
  }
}

void simplify_node(const Case& c, Steps& steps) {
  steps.edit([](Case& s) { s.attributes.erase(kRanks); });
  steps.edit([](Case& s) { s.attributes.erase(kConstants); });
  for (const std::string_view name : list_in(c, kConstants)) {
    steps.edit([name](Case& s) { set_constant(s, std::string(name), false); });
  }
  for (const Attribute& attribute : c.attributes.items()) {
    if (is_plain(c, attribute)) steps.edit([&](Case& s) { s.attributes.erase(attribute.name); });
  }
  for (const Names& names : {input_names(c), output_names(c)}) {
    for (auto name = names.rbegin(); name != names.rend(); ++name) {
      steps.edit([name = *name](Case& s) { leave_out(s, std::string(name), true); });
    }
  }
}

void simplify_dtypes(const Case& c, Steps& steps) {
  const Names inputs = input_names(c);
  const Names outputs = list_in(c, kOutputs);
  const Names types = list_in(c, kTypes);
  std::map<DType, std::vector<std::string>> sharing;
  for (size_t i = 0; i < inputs.size(); ++i) sharing[c.inputs[i].dtype].emplace_back(inputs[i]);
  for (auto& [dtype, names] : sharing) {
    for (size_t i = 0; i < std::min(outputs.size(), types.size()); ++i) {
      if (types[i] == name_of(dtype)) names.emplace_back(outputs[i]);
    }
    steps.edit([names = names](Case& s) { set_dtype(s, names, DType::kFloat32); });
  }
}

void simplify_shapes(const Case& c, Steps& steps) {
  std::set<int64_t, std::greater<>> extents;
  for (const Tensor& tensor : c.inputs) extents.insert(tensor.shape.begin(), tensor.shape.end());
  for (const int64_t from : extents) {
    for (const int64_t to : extents_below(from)) {
      steps.edit([=](Case& s) { resize_shared(s, from, to); });
    }
  }
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    for (size_t axis = 0; axis < c.inputs[i].rank(); ++axis) {
      for (const int64_t to : extents_below(c.inputs[i].shape[axis])) {
        steps.replace(i, [=](const Tensor& t) { return sliced(t, axis, 0, to); });
      }
      if (c.inputs[i].shape[axis] != 1) continue;
      steps.replace(i, [=](const Tensor& t) { return without_axis(t, axis, 0); });
    }
  }
}

/// Calls `set(begin, end, value)` for all of `count` values, for each half, and so on.
void for_each_run(int64_t count, const std::function<void(int64_t, int64_t, Number)>& set) {
  for (int64_t run = count; run > 0 && run * kSingleValues >= count;
       run = run == 1 ? 0 : (run + 1) / 2) {
    for (int64_t at = 0; at < count; at += run) {
      for (const Number value : {0, 1}) set(at, std::min(at + run, count), value);
    }
  }
}

void simplify_values(const Case& c, Steps& steps) {
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    for_each_run(count_of(c.inputs[i].shape), [&](int64_t begin, int64_t end, Number value) {
      steps.edit([=](Case& s) { set_elements(s.inputs[i], begin, end, value); });
    });
  }
  for (const Attribute& attribute : c.attributes.items()) {
    if (!is_plain(c, attribute)) continue;
    const int64_t count = std::ssize(Numbers(attribute).values);
    for_each_run(count, [&](int64_t begin, int64_t end, Number value) {
      steps.edit([=, &attribute](Case& s) {
        Numbers numbers(attribute);
        std::fill(numbers.values.begin() + begin, numbers.values.begin() + end, value);
        s.attributes.put(numbers.to_attribute());
      });
    });
  }
}

}  // namespace

std::vector<Step> Operator::simplify(const Case& c) const {
  Steps steps(c);
  simplify_boldly(steps);
  simplify_node(c, steps);
  simplify_dtypes(c, steps);
  simplify_shapes(c, steps);
  simplify_values(c, steps);
  return steps.take();
}

}  // namespace tensorvet::onnx
