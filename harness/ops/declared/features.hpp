#pragma once

// The rules and features of a declared operation, in the names of its declaration.

#include <deque>

#include "ops/common/features.hpp"
#include "ops/declared/binding.hpp"

namespace tensorvet::declared {

/// Floats above this overflow the exponential of 16-bit code, and soon that of float32.
inline constexpr double kLargeValue = 16;

class Features {
 public:
  /// Throws std::length_error if there are more than a FeatureSet holds.
  explicit Features(const Declaration& declaration);
  /// Its rules point into it.
  Features(const Features&) = delete;

  FeatureSet of(const Case& c, const Binding& binding) const;
  size_t bit_of(const Breach& breach) const;
  /// What is wrong with the call, in a few words.
  std::string_view reason_for(const Breach& breach) const { return reasons_.at(bit_of(breach)); }
  Operation::Spec spec() const;

  struct OfInput {
    StorageFeatures storage;
    /// That of its first dtype, if it has a choice. The others follow.
    std::optional<size_t> dtypes;
    size_t wrong_rank;
    size_t wrong_dtype;
    size_t wrong_value;
    /// That of its first dimension. The others follow.
    size_t wrong_extent;
  };
  struct OfAxis {
    size_t empty;
    size_t least;
    size_t several;
    size_t many;
  };

  FeatureList list;
  std::vector<OfInput> inputs;
  std::vector<OfAxis> axes;
  /// For each attribute, that of its first value. The others follow.
  std::vector<size_t> attributes;
  /// The input that the feature `dtype` is about, and the bit of the first dtype.
  size_t main_input = 0;
  size_t dtype = 0;
  /// Each of these is followed by its opposite.
  size_t valid = 0;
  size_t dense = 0;
  size_t canonical = 0;
  size_t forward = 0;
  size_t large_values = 0;
  /// Those that say why a call is invalid.
  FeatureSet breaches;

 private:
  Rule rule(std::string_view name, Basis basis, std::string_view text);
  size_t breach(const std::string& what, std::string reason);
  void add_breaches(const Operand& input, OfInput& bits);
  size_t add_choice(const std::string& key, const std::vector<std::string>& values,
                    Feature::Aspect aspect);

  const Declaration& declaration_;
  std::deque<std::string> texts_;
  std::map<size_t, std::string> reasons_;
  Rule result_;
  Rule strides_;
  Rule empty_;
  Rule invalid_;
  Rule safety_;
  size_t wrong_attribute_ = 0;
  size_t wrong_axis_ = 0;
  std::vector<std::string_view> limitable_{"dtype", "strided", "strides", "reversed", "valid"};
};

}  // namespace tensorvet::declared
