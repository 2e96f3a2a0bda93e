// A generated case is an example that has been changed in one place, or in a few.

#include <cmath>
#include <limits>

#include "core/cases/arrange.hpp"
#include "core/files/case_file.hpp"
#include "core/files/json.hpp"
#include "ops/onnx/edits.hpp"
#include "ops/onnx/operation.hpp"

namespace tensorvet::onnx {
namespace {

/// An example with more elements is drawn less often, in proportion.
constexpr int64_t kSmallExample = 1024;
/// A float tensor of up to so many elements may hold sizes or positions, as integers do.
constexpr int64_t kParameterElements = 32;
constexpr size_t kMostAxes = 8;

class Changes {
 public:
  Changes(Choices& choices, const ExampleCall& example)
      : choices_(choices), example_(example), c_(example.c.bare()) {}

  Case draw() && {
    // A runtime that is told the ranks may refuse a wrong one before its kernel sees it.
    if (choices_.one_in(2)) c_.attributes.set(kRanks, "open");
    if (choices_.one_in(12)) c_.attributes.put(any_of(example_.versions).attribute);
    int left = choices_.weighted<int>({{1, 0}, {30, 1}, {14, 2}, {5, 3}});
    for (int tries = 0; left > 0 && tries < 32; ++tries) left -= change();
    if (choices_.one_in(4)) make_constants();
    return std::move(c_);
  }

 private:
  template <class T>
  const T& any_of(const std::vector<T>& items) {
    return items[choices_.below(items.size())];
  }
  Tensor* any_input() {
    return c_.inputs.empty() ? nullptr : &c_.inputs[choices_.below(c_.inputs.size())];
  }

  /// Each of these returns false if the node has no such place.
  bool change() {
    using Change = bool (Changes::*)();
    return (this->*choices_.weighted<Change>({{7, &Changes::change_extent},
                                              {5, &Changes::change_rank},
                                              {5, &Changes::change_value},
                                              {5, &Changes::change_attribute},
                                              {2, &Changes::choose_attribute},
                                              {1, &Changes::leave_something_out},
                                              {1, &Changes::change_dtype}}))();
  }

  bool change_extent() {
    Tensor* const tensor = any_input();
    if (!tensor || tensor->rank() == 0) return false;
    const size_t axis = choices_.below(tensor->rank());
    const int64_t from = tensor->shape[axis];
    const auto to = choices_.weighted<int64_t>({{4, 0}, {2, 1}, {2, from - 1}, {2, from + 1}});
    if (to == from || to < 0) return false;
    const uint64_t scope = choices_.below(4);
    if (scope < 2) *tensor = sliced(*tensor, axis, 0, to);
    if (scope == 2) resize_shared(c_, from, to);
    if (scope < 3) return true;
    // Axes may have one extent by chance, so this takes only the same axis of each input.
    const size_t from_end = tensor->rank() - axis;
    const bool by_end = choices_.one_in(2);
    for (Tensor& other : c_.inputs) {
      const size_t own = by_end ? other.rank() - from_end : axis;
      if (own < other.rank() && other.shape[own] == from) other = sliced(other, own, 0, to);
    }
    return true;
  }

  bool change_rank() {
    Tensor* const tensor = any_input();
    if (!tensor) return false;
    const size_t rank = tensor->rank();
    const size_t axis = choices_.below(rank + 1);
    const uint64_t how = rank == 0 ? 0 : choices_.below(6);
    if (how < 2 ? rank >= kMostAxes : axis == rank) return false;
    const int64_t added = how < 2 ? choices_.weighted<int64_t>({{4, 1}, {1, 2}, {1, 0}}) : 1;
    const auto changed = [&](const Tensor& old) {
      Dims shape = old.shape;
      const auto at = shape.begin() + static_cast<ptrdiff_t>(axis);
      if (how < 2) shape.insert(at, added);
      if (how == 2 || how == 3) shape.erase(at);
      if (how == 4) shape.resize(axis);
      if (how == 5) shape = axis == 0 ? Dims() : Dims{count_of(shape)};
      return reshaped(old, shape);
    };
    const bool all = choices_.one_in(4);
    for (Tensor& other : c_.inputs) {
      if (&other == tensor || (all && other.rank() == rank)) other = changed(other);
    }
    return true;
  }

  /// An extent or a rank of some input, at which an index or an axis ends.
  Number any_bound() {
    const Tensor* const tensor = any_input();
    if (!tensor) return 2;
    const bool of_rank = tensor->rank() == 0 || choices_.one_in(3);
    return static_cast<Number>(of_rank ? std::ssize(tensor->shape) : any_of(tensor->shape));
  }

  Number limit_for(Number old, bool is_real) {
    using Limits = std::numeric_limits<Number>;
    switch (choices_.below(10)) {
      case 0:
      case 1:
        return 0;
      case 2:
      case 3:
        return choices_.pick<Number>({-1, -1, 1, -old, -2});
      case 4:
        return old + choices_.sign();
      case 5:
      case 6: {
        const Number bound = any_bound();
        return choices_.pick<Number>({bound, bound + 1, -bound, -bound - 1, bound - 1});
      }
      default:
        break;
    }
    // Sizes between these would mostly be granted, and then take long.
    if (!is_real) {
      return choices_.pick<Number>({0x1p31L - 1, 0x1p31L, -0x1p31L, 0x1p32L, 0x1p32L + 1, 0x1p62L,
                                    0x1p63L - 1, -0x1p63L, -1000, 300});
    }
    return choices_.pick<Number>({Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(),
                                  0x1p31L, -0x1p31L, 0x1p127L, -0x1p127L, 0x1p-100L, 0.5, 300});
  }

  bool change_value() {
    Tensor* const tensor = any_input();
    if (!tensor || tensor->empty()) return false;
    const int64_t count = count_of(tensor->shape);
    const bool is_real = is_float(component_of(tensor->dtype));
    if (is_real && count > kParameterElements && !choices_.one_in(4)) return false;
    const int64_t at = choices_.between(0, count - 1);
    const Number value = limit_for(tensor->at(tensor->locate(at)), is_real);
    const bool all = choices_.one_in(4);
    set_elements(*tensor, all ? 0 : at, all ? count : at + 1, value);
    return true;
  }

  void change_length(auto& items, const auto& added) {
    const uint64_t how = items.empty() ? 0 : choices_.below(5);
    if (how < 2) items.push_back(added);
    if (how == 2 || how == 3) items.erase(items.end() - 1);
    if (how == 4) items.clear();
  }

  bool change_attribute() {
    const Attribute old = any_of(c_.attributes.items());
    if (!is_plain(c_, old)) return false;
    Numbers numbers(old);
    std::vector<Number>& values = numbers.values;
    if (choices_.one_in(8)) {
      c_.attributes.erase(old.name);
    } else if (numbers.is_text) {
      Json json = to_json(old);
      if (numbers.is_list) change_length(json, Json(json.back()));
      if (!numbers.is_list) json = choices_.pick({"", "?"});
      c_.attributes.put(read_attribute(Node(json, old.name), old.name, false));
    } else if (values.empty() || (numbers.is_list && choices_.one_in(3))) {
      change_length(values, values.empty() ? Number{1} : Number{values.back()});
      c_.attributes.put(numbers.to_attribute());
    } else {
      Number& value = values[choices_.below(values.size())];
      value = limit_for(value, numbers.is_real);
      if (choices_.one_in(4)) std::ranges::fill(values, Number{value});
      c_.attributes.put(numbers.to_attribute());
    }
    forget_free_types();
    return true;
  }

  bool choose_attribute() {
    if (example_.choices.empty()) return false;
    Attribute chosen = any_of(example_.choices);
    if (Numbers numbers(chosen); !numbers.values.empty() && choices_.one_in(2)) {
      Number& value = numbers.values[choices_.below(numbers.values.size())];
      value = limit_for(value, numbers.is_real);
      chosen = numbers.to_attribute();
    }
    c_.attributes.put(std::move(chosen));
    forget_free_types();
    return true;
  }

  /// An attribute may choose the dtype of an output that does not share it with an input.
  void forget_free_types() {
    const Names outputs = list_in(c_, kOutputs);
    Names types = list_in(c_, kTypes);
    for (const ExampleCall::TypeGroup& group : example_.types) {
      for (size_t i = 0; i < std::min(outputs.size(), types.size()); ++i) {
        if (!has_input(group) && std::ranges::count(group.names, outputs[i]) != 0) types[i] = {};
      }
    }
    set_list(c_, kTypes, types);
  }

  bool has_input(const ExampleCall::TypeGroup& group) const {
    return !group.names.empty() && lists(example_.c, kInputs, group.names[0]);
  }

  bool leave_something_out() {
    if (example_.optional.empty()) return false;
    const std::string& name = any_of(example_.optional);
    if (output_names(c_) == Names{name}) return false;
    leave_out(c_, name, choices_.one_in(2));
    return true;
  }

  bool change_dtype() {
    if (example_.types.empty()) return false;
    const ExampleCall::TypeGroup& group = any_of(example_.types);
    if (has_input(group)) set_dtype(c_, group.names, any_of(group.dtypes));
    return has_input(group);
  }

  /// A runtime reads constants as it loads the model, to infer shapes or to pack weights. If all
  /// inputs are constants, it may run the kernel then.
  void make_constants() {
    const Names inputs = list_in(c_, kInputs);
    const std::vector<std::string> names(inputs.begin(), inputs.end());
    if (names.empty()) return;
    const size_t first = choices_.below(names.size());
    const size_t end = choices_.one_in(2) ? names.size() : first + 1;
    for (size_t i = first; i < end; ++i) {
      if (!names[i].empty()) set_constant(c_, names[i], true);
    }
  }

  Choices& choices_;
  const ExampleCall& example_;
  Case c_;
};

const ExampleCall& draw_example(const std::vector<ExampleCall>& examples, Choices& choices) {
  const auto draw = [&] { return &examples[choices.below(examples.size())]; };
  return *draw_until(draw, [&](const ExampleCall* example) {
    int64_t elements = 0;
    for (const Tensor& tensor : example->c.inputs) elements += count_of(tensor.shape);
    return choices.between(0, elements) <= kSmallExample;
  });
}

}  // namespace

Case Operator::generate(Choices& choices, const Aim& aim) const {
  if (aim.examples && !aim.examples->empty()) {
    return Changes(choices, draw_example(*aim.examples, choices)).draw();
  }
  Case c{this};
  c.attributes.set(kOpset, 1);
  c.attributes.set(kOutputs, "y");
  return c;
}

Case Operator::follow(const Case& previous, Choices& choices, const Aim& aim) const {
  if (aim.examples) return generate(choices, aim);
  return Changes(choices, {previous, {{*previous.attributes.find(kOpset)}}}).draw();
}

Case Operator::refill(const Case& c, Choices& choices) const {
  Case other = c.bare();
  for (Tensor& tensor : other.inputs) {
    if (!is_float(tensor.dtype) || count_of(tensor.shape) <= kParameterElements) continue;
    fill_elements(tensor, [&](int64_t, int) { return 2 * choices.unit() - 1; });
  }
  return other;
}

}  // namespace tensorvet::onnx
