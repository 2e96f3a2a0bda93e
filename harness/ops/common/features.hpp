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
  size_t trigger(std::string name, const Rule* rule = nullptr);
  size_t size(std::string name, const Rule* rule = nullptr);
  /// A trigger, or a size, with the aspect kExtreme.
  size_t extreme(std::string name, const Rule* rule = nullptr);
  size_t extreme_size(std::string name, const Rule* rule = nullptr);
  /// Triggers with the aspects kType and kStorage.
  size_t type(std::string name, const Rule* rule = nullptr);
  size_t storage(std::string name, const Rule* rule = nullptr);
  size_t plain(std::string name, const Rule* rule = nullptr);
  size_t descriptive(std::string name, const Rule* rule = nullptr);
  /// `key=<name>` for the dtypes from `first` to `last`. Returns the bit of `first`.
  size_t dtypes(std::string_view key, DType first, DType last);

  const std::vector<Feature>& items() const { return items_; }

 private:
  std::vector<Feature> items_;
};

/// `rank=0` to `rank=8`, and `rank=more`.
class RankFeatures {
 public:
  explicit RankFeatures(FeatureList& list);
  size_t bit_of(size_t rank) const;
  void mark(size_t rank, FeatureSet& set) const { set[bit_of(rank)] = true; }

 private:
  size_t first_ = 0;
};

/// The family of a dtype other than float32. One fault tends to cover a family.
class TypeFeatures {
 public:
  TypeFeatures(FeatureList& list, const std::string& input, const Rule* integer_rule);
  void mark(DType dtype, FeatureSet& set) const;

 private:
  size_t integer_, boolean_, half_, double_, complex_, tiny_;
};

/// How one input lies in memory. Narrower features come with the broader ones that they refine, so
/// that a fault in all strided input is one finding, and one in reversed input another.
class StorageFeatures {
 public:
  struct Rules {
    const Rule* strides;
    const Rule* null_strides;
    const Rule* offset;
    const Rule* wide;
  };
  StorageFeatures(FeatureList& list, const std::string& input, const Rules& rules);
  /// Returns whether the tensor is strided: not dense in row-major order.
  bool mark(const Tensor& tensor, FeatureSet& set) const;

 private:
  size_t wide_, strided_, offset_, null_, custom_, negative_, zero_, permuted_;
};

}  // namespace tensorvet
