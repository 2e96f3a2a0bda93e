#include "exec/plugin/clause.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <cstdlib>

#include "core/error.hpp"
#include "exec/plugin/loader.hpp"

namespace tensorvet {
namespace {

std::optional<int64_t> whole_number(std::string_view text) {
  int64_t number = 0;
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

FeatureSet features_under(const Operation& op, std::string_view key) {
  FeatureSet features;
  for (size_t i = 0; i < op.spec().features.size(); ++i) {
    features[i] = op.spec().features[i].key() == key;
  }
  if (features.any()) return features;
  throw SetupError(fmt::format(R"(it has no feature "{}")", key));
}

/// Languages spell floats and bools in several ways, such as 1e-05 and True.
std::optional<double> number_spelt(std::string_view word) {
  for (const std::string_view yes : {"true", "True", "yes"}) {
    if (word == yes) return 1;
  }
  for (const std::string_view no : {"false", "False", "no"}) {
    if (word == no) return 0;
  }
  const std::string text(word);
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return *end == '\0' && !text.empty() ? std::optional(number) : std::nullopt;
}

size_t feature_with(const Operation& op, std::string_view key, std::string_view value) {
  const FeatureSet candidates = features_under(op, key);
  std::vector<std::string_view> values;
  for (size_t i = 0; i < op.spec().features.size(); ++i) {
    if (candidates[i] && values.emplace_back(op.spec().features[i].value()) == value) return i;
    if (candidates[i] && op.is_generic() && number_spelt(value) &&
        number_spelt(value) == number_spelt(values.back())) {
      return i;
    }
  }
  throw SetupError(
      fmt::format("it has no {}={}; the values are {}", key, value, fmt::join(values, ", ")));
}

/// The larger of what a dense copy takes and what the strides reach. Libraries multiply these out
/// for empty tensors and axes of extent 1 too, so those count. A descriptor may pass int64.
long double bytes_reached(const Tensor& tensor) {
  long double count = 1;
  long double span = 1;
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    const auto extent = static_cast<long double>(tensor.shape[axis]);
    count *= std::max(extent, 1.0L);
    span += std::fabs(static_cast<long double>(tensor.strides[axis])) * std::max(extent - 1, 1.0L);
  }
  return std::max(count, span) * static_cast<long double>(size_of(tensor.dtype)) +
         static_cast<long double>(tensor.byte_offset);
}

}  // namespace

bool Clause::Size::admits(const Tensor& tensor) const {
  const auto fits = [&](int64_t n) { return least <= n && n <= most && n % step == 0; };
  if (measure == Measure::kEachExtent) return std::ranges::all_of(tensor.shape, fits);
  if (measure == Measure::kExtent) {
    const int64_t at = axis < 0 ? axis + std::ssize(tensor.shape) : axis;
    return at < 0 || at >= std::ssize(tensor.shape) || fits(tensor.shape[static_cast<size_t>(at)]);
  }
  if (measure == Measure::kElements) {
    const std::optional<int64_t> count = checked_count(tensor.shape);
    return count && fits(*count);
  }
  const long double bytes = bytes_reached(tensor);
  return bytes < 0x1p63L && fits(static_cast<int64_t>(bytes));
}

std::optional<Clause::Size> Clause::size_named(const Operation& op, std::string_view key) {
  using enum Size::Measure;
  const std::vector<std::string_view>& inputs = op.spec().inputs;
  const size_t dot = key.find('.');
  const auto found = std::ranges::find(inputs, key.substr(0, dot));
  if (dot == std::string_view::npos || found == inputs.end()) return std::nullopt;
  const auto input = static_cast<size_t>(found - inputs.begin());
  const std::string_view what = key.substr(dot + 1);
  if (what == "elements") return Size{input, kElements};
  if (what == "bytes") return Size{input, kBytes};
  if (what == "shape") return Size{input, kEachExtent};
  constexpr std::string_view kOpening = "shape[";
  if (!what.starts_with(kOpening) || !what.ends_with(']')) return std::nullopt;
  const auto axis = whole_number(what.substr(kOpening.size(), what.size() - kOpening.size() - 1));
  return axis ? std::optional(Size{input, kExtent, *axis}) : std::nullopt;
}

Clause::Clause(const Operation& op, const Hello::Support& line) {
  const std::vector<std::string> all_words = split_list(line.feature);
  std::span<const std::string> words = all_words;
  soft_ = words.size() > 1 && words[0] == "soft";
  words = words.subspan(soft_ ? 1 : 0);
  if (words.empty() || (words.size() > 1 && (words[1] != "if" || words.size() == 2))) {
    throw SetupError("the form is [soft] KEY [if KEY=VALUES [and KEY=VALUES]...]");
  }
  if (words.size() > 1) {
    read_conditions(op, words.subspan(2));
    condition_text_ = line.feature.substr(std::min(line.feature.find(" if "), line.feature.size()));
  }
  size_ = size_named(op, words[0]);
  if (size_) {
    read_bounds(split_list(line.values));
    size_text_ = fmt::format("{} is not {}", words[0], line.values);
  } else {
    read_values(op, words[0], split_list(line.values));
  }
}

void Clause::read_bounds(std::span<const std::string> words) {
  constexpr size_t kWordsOfBound = 3;
  do {
    const auto number = words.size() < kWordsOfBound ? std::nullopt : whole_number(words[2]);
    const std::string relation = number ? words[0] + " " + words[1] : "";
    if (relation == "at least") {
      size_->least = *number;
    } else if (relation == "at most") {
      size_->most = *number;
    } else if (relation == "multiple of" && *number > 0) {
      size_->step = *number;
    } else {
      throw SetupError(R"(a size takes "at least N", "at most N" and "multiple of N")");
    }
    words = words.subspan(kWordsOfBound);
  } while (!words.empty());
}

void Clause::read_values(const Operation& op, const std::string& key,
                         std::span<const std::string> words) {
  const FeatureSet all = features_under(op, key);
  const bool negated = words.size() > 1 && words[0] == "not";
  FeatureSet listed;
  for (const std::string& value : words.subspan(negated ? 1 : 0)) {
    listed.set(feature_with(op, key, value));
  }
  excluded_ = negated ? listed : all & ~listed;
}

void Clause::read_conditions(const Operation& op, std::span<const std::string> words) {
  for (auto word = words.begin();; ++word) {
    const size_t equals = word == words.end() ? std::string::npos : word->find('=');
    if (equals == std::string::npos) throw SetupError("a condition has the form KEY=VALUES");
    const std::string key = word->substr(0, equals);
    FeatureSet& any = conditions_.emplace_back();
    any.set(feature_with(op, key, word->substr(equals + 1)));
    while (++word != words.end() && *word != "and") any.set(feature_with(op, key, *word));
    if (word == words.end()) return;
  }
}

std::optional<std::string> Clause::breach(const Case& c, const FeatureSet& features) const {
  const auto holds = [&](const FeatureSet& any) { return (features & any).any(); };
  if (!std::ranges::all_of(conditions_, holds)) return std::nullopt;
  if (size_ && !size_->admits(c.inputs[size_->input])) return size_text_ + condition_text_;
  if (!holds(excluded_)) return std::nullopt;
  return c.op->names_of(features & excluded_).front() + condition_text_;
}

}  // namespace tensorvet
