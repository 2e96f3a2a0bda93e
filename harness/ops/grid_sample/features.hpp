#pragma once

#include "ops/common/features.hpp"
#include "ops/grid_sample/problem.hpp"
#include "ops/grid_sample/rules.hpp"

namespace tensorvet::grid_sample {

/// The bit of each feature, in the order in which their rules explain a failure.
struct Features {
  FeatureList list;
  size_t bad_rank = list.extreme("invalid=rank", &kRank);
  size_t bad_grid_shape = list.extreme("invalid=grid-shape", &kGridShape);
  size_t bad_batch = list.extreme("invalid=batch", &kBatch);
  size_t bad_grid_dtype = list.extreme("invalid=grid-dtype", &kGridDType);
  size_t bad_attribute = list.extreme("invalid=attribute", &kAttributes);
  size_t empty_input = list.extreme("invalid=empty-input", &kEmptyInput);
  size_t empty_both = list.extreme("empty=input-and-output", &kEmptyBoth);
  size_t empty_output = list.extreme("empty=output", &kEmptyOutput);
  size_t odd_align = list.trigger("align_corners=other", &kAlignValue);
  size_t odd_opset16_rank = list.trigger("opset-16=other-rank", &kOpset16Rank);
  size_t early_bfloat16 = list.trigger("bfloat16=before-opset-22", &kBFloat16Opset);
  size_t non_finite_point = list.extreme("point=non-finite", &kNonFinite);
  size_t non_finite_pixel = list.extreme("pixels=non-finite", &kNonFinite);
  size_t far = list.extreme("point=past-2^20-pixels", &kFar);
  size_t huge_batch = list.extreme_size("batch=more-than-255", &kLargeIndex);
  size_t huge_points = list.extreme_size("points=more-than-4096", &kLargeIndex);
  size_t long_axis = list.extreme_size("extent=more-than-256", &kLargeIndex);
  size_t big_plane = list.extreme_size("plane=more-than-2^15", &kLargeIndex);
  StorageFeatures x_storage{list, "x", {&kStrides, &kStrides, &kStrides, &kLargeIndex}};
  StorageFeatures grid_storage{list, "grid", {&kStrides, &kStrides, &kStrides, &kLargeIndex}};
  size_t nhwc = list.trigger("layout=nhwc", &kLayout);
  size_t omitted = list.trigger("attributes=omitted", &kAttributes);
  size_t before_20 = list.trigger("opset-before=20", &kAttributes);
  size_t before_22 = list.trigger("opset-before=22");
  TypeFeatures x_type{list, "x", &kInteger};
  size_t grid_half = list.type("grid.type=16-bit-float");
  size_t grid_double = list.type("grid.type=float64");
  size_t reflected_tie = list.descriptive("padded=reflected-tie", &kReflectedTie);
  size_t tie = list.trigger("point=tie", &kNearestTies);
  size_t cubic_border = list.descriptive("padded=cubic-border", &kCubicBorder);
  size_t reflected = list.descriptive("padded=reflected", &kReflection);
  size_t padded = list.trigger("point=taps-outside", &kPadding);
  size_t outside = list.trigger("point=outside");
  size_t distant = list.trigger("point=past-one-reflection");
  size_t batches = list.size("batch=more-than-1", &kOutput);
  size_t channels = list.size("channels=more-than-1", &kOutput);
  size_t many_channels = list.size("channels=more-than-7");
  size_t points = list.size("points=more-than-1", &kOutput);
  size_t many_points = list.size("points=more-than-7");
  size_t cubic = list.trigger("mode=cubic", &kCubic);
  size_t nearest = list.trigger("mode=nearest", &kPosition);
  size_t linear = list.plain("mode=linear", &kPosition);
  size_t zeros = list.plain("padding_mode=zeros");
  size_t border = list.trigger("padding_mode=border");
  size_t reflection = list.trigger("padding_mode=reflection");
  size_t unaligned = list.plain("align_corners=0");
  size_t aligned = list.trigger("align_corners=1");
  size_t unit_extent = list.plain("extent=1");
  size_t one_axis = list.plain("spatial-axes=1");
  size_t several_outputs = list.plain("outputs=more-than-1");
  size_t several_axes = list.trigger("spatial-axes=more-than-1");
  size_t many_axes = list.size("spatial-axes=more-than-2");

  size_t dtype = list.dtypes("dtype", DType::kBool, DType::kComplex128);
  size_t grid_dtype = list.dtypes("grid_dtype", DType::kFloat16, DType::kFloat64);
  // So that a plug-in which lists the values that it takes is sent no invalid one.
  size_t other_grid_dtype = list.descriptive("grid_dtype=invalid");
  size_t other_mode = list.descriptive("mode=invalid");
  size_t other_padding = list.descriptive("padding_mode=invalid");
  size_t other_layout = list.descriptive("layout=invalid");
  size_t mixed = list.descriptive("dtypes=mixed");
  size_t same = list.descriptive("dtypes=same");
  RankFeatures rank{list};
  size_t nchw = list.descriptive("layout=nchw");
  size_t opset_16 = list.descriptive("opset=16");
  size_t opset_20 = list.descriptive("opset=20");
  size_t opset_22 = list.descriptive("opset=22");
  size_t dense = list.descriptive("strided=no");
  size_t strided = list.descriptive("strided=yes");
  size_t canonical = list.descriptive("strides=canonical");
  size_t not_canonical = list.descriptive("strides=other");
  size_t valid = list.descriptive("valid=yes");
  size_t not_valid = list.descriptive("valid=no");
  size_t integer_blend = list.descriptive("blend=integers", &kIntegerCast);

  size_t of(Mode mode) const {
    return std::array{linear, nearest, cubic}[static_cast<size_t>(mode)];
  }
  size_t of(Padding padding) const {
    return std::array{zeros, border, reflection}[static_cast<size_t>(padding)];
  }
  size_t of_opset(int64_t opset) const {
    if (opset < 20) return opset_16;
    return opset < 22 ? opset_20 : opset_22;
  }
};

const Features& bits();
void mark_dtypes(DType x, DType grid, FeatureSet& set);
FeatureSet features_of(const Case& c, std::optional<int64_t> element = {});

}  // namespace tensorvet::grid_sample
