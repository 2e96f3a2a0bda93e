#pragma once

// Declaring an operation's features. Each add() returns the bit that stands for the feature.

#include "core/operation.hpp"

namespace tensorvet {

/// Whether an axis of extent 1 has another stride than packing would give it.
bool has_odd_unit_stride(const Tensor& tensor);
/// Whether the strides are there, and are those of a fresh row-major array on every axis.
bool has_canonical_strides(const Tensor& tensor);

/// The descriptor, without data, with these of its axes in this order.
Tensor with_axes(const Tensor& tensor, const std::vector<size_t>& order);
std::vector<size_t> axes_of(const Tensor& tensor);
/// With its axes in the order of their strides' magnitudes, the largest first.
Tensor in_memory_order(const Tensor& tensor);

class FeatureList {
 public:
  size_t add(Feature feature);
  size_t trigger(std::string name, const Rule* rule = nullptr) {
    return add({std::move(name), Feature::Role::kTrigger, rule});
  }
  size_t size(std::string name, const Rule* rule = nullptr) {
    return add({std::move(name), Feature::Role::kSize, rule});
  }
  size_t plain(std::string name, const Rule* rule = nullptr) {
    return add({std::move(name), Feature::Role::kPlain, rule});
  }
  size_t descriptive(std::string name, const Rule* rule = nullptr) {
    return add({std::move(name), Feature::Role::kDescriptive, rule});
  }
  size_t extreme(std::string name, const Rule* rule = nullptr) {
    return add({std::move(name), Feature::Role::kTrigger, rule, Feature::Aspect::kExtreme});
  }
  size_t extreme_size(std::string name, const Rule* rule = nullptr) {
    return add({std::move(name), Feature::Role::kSize, rule, Feature::Aspect::kExtreme});
  }
  size_t type(std::string name, const Rule* rule = nullptr) {
    return add({std::move(name), Feature::Role::kTrigger, rule, Feature::Aspect::kType});
  }
  size_t storage(std::string name, const Rule* rule = nullptr) {
    return add({std::move(name), Feature::Role::kTrigger, rule, Feature::Aspect::kStorage});
  }
  /// `key=<name>` for the dtypes from `first` to `last`. Returns the bit of `first`.
  size_t dtypes(std::string_view key, DType first, DType last);

  const std::vector<Feature>& items() const { return items_; }

 private:
  std::vector<Feature> items_;
};

/// `rank=0` to `rank=8`, and `rank=more`.
class RankFeatures {
 public:
  explicit RankFeatures(FeatureList& list) : first_(list.items().size()) {
    for (size_t rank = 0; rank < kMore; ++rank) list.descriptive("rank=" + std::to_string(rank));
    list.descriptive("rank=more");
  }
  size_t bit_of(size_t rank) const { return first_ + std::min(rank, kMore); }
  void mark(size_t rank, FeatureSet& set) const { set[bit_of(rank)] = true; }

 private:
  static constexpr size_t kMore = 9;
  size_t first_;
};

/// The family of a dtype other than float32. One fault tends to cover a family.
struct TypeFeatures {
  void mark(DType dtype, FeatureSet& set) const;

  FeatureList& list;
  std::string input;
  const Rule* integer_rule;
  size_t integer = list.type(input + ".type=integer", integer_rule);
  size_t boolean = list.type(input + ".type=bool", integer_rule);
  size_t half = list.type(input + ".type=16-bit-float");
  size_t float64 = list.type(input + ".type=float64");
  size_t complex = list.type(input + ".type=complex");
  size_t tiny = list.type(input + ".type=8-bit-float-or-sub-byte");
};

/// How one input lies in memory. Narrower features come with the broader ones that they refine, so
/// that a fault in all strided input is one finding, and one in reversed input another.
struct StorageFeatures {
  struct Rules {
    const Rule* strides;
    const Rule* null_strides;
    const Rule* offset;
    const Rule* wide;
  };

  /// Returns whether the tensor is strided: not dense in row-major order.
  bool mark(const Tensor& tensor, FeatureSet& set) const;

  FeatureList& list;
  std::string input;
  Rules rules;
  size_t wide = list.storage(input + ".span=past-2^31", rules.wide);
  size_t strided = list.storage(input + ".strides=not-dense", rules.strides);
  size_t offset = list.storage(input + ".byte_offset=non-zero", rules.offset);
  size_t null = list.storage(input + ".strides=null", rules.null_strides);
  size_t custom = list.storage(input + ".strides=custom", rules.strides);
  size_t negative = list.storage(input + ".strides=negative");
  size_t zero = list.storage(input + ".strides=zero");
  size_t permuted = list.storage(input + ".strides=permuted");
};

}  // namespace tensorvet
