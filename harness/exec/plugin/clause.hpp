#pragma once

#include "exec/processes/wire.hpp"

namespace tensorvet {

/// One line of a declaration, parsed. docs/plugins.md has the forms.
class Clause {
 public:
  /// Throws SetupError for a line that is malformed, or names what the operation does not have.
  Clause(const Operation& op, const Hello::Support& line);

  /// What puts a case beyond this limit, if anything does.
  std::optional<std::string> breach(const Case& c, const FeatureSet& features) const;
  /// Cases beyond a soft limit are still sent, and may be answered with "unsupported".
  bool is_soft() const { return soft_; }
  /// Whether it does no more than rule out the features of excluded().
  bool is_plain() const { return !soft_ && conditions_.empty() && !size_; }
  const FeatureSet& excluded() const { return excluded_; }

 private:
  struct Size {
    enum class Measure : uint8_t { kElements, kBytes, kEachExtent, kExtent };
    size_t input = 0;
    Measure measure = Measure::kElements;
    /// For kExtent. A negative one counts from the end.
    int64_t axis = 0;
    int64_t least = INT64_MIN;
    int64_t most = INT64_MAX;
    int64_t step = 1;

    bool admits(const Tensor& tensor) const;
  };

  static std::optional<Size> size_named(const Operation& op, std::string_view key);
  void read_bounds(std::span<const std::string> words);
  void read_values(const Operation& op, const std::string& key, std::span<const std::string> words);
  void read_conditions(const Operation& op, std::span<const std::string> words);

  bool soft_ = false;
  /// The limit applies to a case that has a feature from each of these.
  std::vector<FeatureSet> conditions_;
  FeatureSet excluded_;
  std::optional<Size> size_;
  /// The size and its bounds, and the conditions, as they were declared.
  std::string size_text_;
  std::string condition_text_;
};

}  // namespace tensorvet
