#pragma once

// Pieces that the operations' lists of mistakes share. docs/diagnosis.md says how they are used.

#include <algorithm>
#include <map>
#include <span>

#include "core/cases/arrange.hpp"
#include "core/parts.hpp"
#include "core/verdicts/poison.hpp"

namespace tensorvet {

/// An operation's mistakes, each with the `Model` that says what it does.
template <class Model>
class Catalog {
 public:
  /// `rules` has the rule that each id breaks, where that is always the same.
  explicit Catalog(std::map<std::string_view, const Rule*> rules = {}) : rules_(std::move(rules)) {}

  /// `form` tells the forms of one mistake apart. List the most common form first.
  void add(std::string_view id, std::string_view form, std::string text, Model model) {
    std::string key(id);
    if (!form.empty()) key.append(":").append(form);
    mistakes_.push_back({std::move(key), id, std::move(text), rules_[id]});
    models_.push_back(std::move(model));
  }
  std::span<const Mistake> mistakes() const { return mistakes_; }
  const Model& model_of(const Mistake& mistake) const {
    const auto same = [&](const Mistake& other) { return other.key == mistake.key; };
    return models_.at(std::find_if(mistakes_.begin(), mistakes_.end(), same) - mistakes_.begin());
  }

 private:
  std::map<std::string_view, const Rule*> rules_;
  std::vector<Mistake> mistakes_;
  std::vector<Model> models_;
};

/// The part of a descriptor that an implementation overlooks.
enum class Overlooked : uint8_t { kStrides, kLastStride, kOffset };

/// Adds the mistakes of overlooking a part of the descriptor of the input `name`.
template <class Model, class MakeModel>
void add_overlooked(Catalog<Model>& catalog, const std::string& name, MakeModel model) {
  catalog.add("strides-ignored", name, "strides of " + name + " are ignored",
              model(Overlooked::kStrides));
  catalog.add("strides-ignored", name + "-last", "the last stride of " + name + " is taken to be 1",
              model(Overlooked::kLastStride));
  catalog.add("offset-ignored", name, "byte_offset of " + name + " is ignored",
              model(Overlooked::kOffset));
}

/// The dense tensor that such an implementation sees, or nothing if it is too large to copy. Memory
/// that is no element holds `poison`, or else what the case has there.
std::optional<Tensor> misread(const Tensor& tensor, Overlooked what,
                              std::optional<uint8_t> poison = {});
/// Whether overlooking that moves any element.
bool matters(const Tensor& tensor, Overlooked what);
/// Whether an observation is a read outside the input `input`, to which overlooking that leads.
bool strays_by(const Case& c, size_t input, Overlooked what, const Observation& observation);
/// What such a reader can find in memory that is no element: a poison, or an untouched page.
inline constexpr std::array<uint8_t, 3> kGapBytes{kInputPoisons[0], kInputPoisons[1], 0};

/// The outputs of a call that gave a result and did no other harm. Otherwise none.
std::span<const Output> results_of(const Observation& observation);
/// The only one of those, or null.
const Output* result_of(const Observation& observation);
/// Whether every element of `output` is acceptable to `oracle`.
bool fits(const Output& output, ElementOracle& oracle, const Policy& policy);
/// Whether `test` holds for every component of `output`.
bool all_values(const Output& output, const std::function<bool(Number)>& test);

/// A descriptor with the dtype of `model`. It lies in memory as that does, or else so that it shows
/// if something is `overlooked`.
Tensor describe_like(const Tensor& model, const Dims& shape, std::optional<Overlooked> overlooked,
                     Choices& choices);
/// Gives a descriptor literal storage with a value from `draw` everywhere: between its elements
/// too, and as far as a reader that overlooks something gets. False if it is too large for that.
bool fill_storage(Tensor& tensor, const std::function<Number()>& draw);

}  // namespace tensorvet
