#pragma once

#include "core/rule.hpp"

namespace tensorvet::grid_sample {

inline const Rule kRank{"grid_sample.rank", "spec",
                        "x and grid have the same rank, of at least 3. Otherwise: an error."};
inline const Rule kGridShape{
    "grid_sample.grid-shape", "spec",
    "The grid's last extent is the number of spatial axes. Otherwise: an error."};
inline const Rule kBatch{"grid_sample.batch", "spec",
                         "x and grid have the same batch size. Otherwise: an error."};
inline const Rule kGridDType{"grid_sample.grid-dtype", "spec",
                             "The grid has a float type. Otherwise: an error."};
inline const Rule kAttributes{
    "grid_sample.attributes", "spec",
    "Modes are bilinear, nearest and bicubic at opset 16, and linear, nearest and cubic later. "
    "Any other mode or padding is an error. The defaults are linear, zeros and align_corners 0."};
inline const Rule kOpset16Rank{
    "grid_sample.opset16-rank",
    "open",
    "At opset 16, a spatial rank other than 2 gives an error or the right result.",
    {{"an error", {}}, {"the result", {"onnxruntime"}}}};
inline const Rule kAlignValue{"grid_sample.align-corners-value",
                              "open",
                              "align_corners other than 0 or 1 gives an error, or counts as 1.",
                              {{"an error", {}}, {"as 1", {"onnxruntime"}}}};
inline const Rule kBFloat16Opset{"grid_sample.bfloat16-opset",
                                 "open",
                                 "bfloat16 before opset 22 gives an error or the right result.",
                                 {{"an error", {}}, {"the result", {}}}};
inline const Rule kEmptyInput{"grid_sample.empty-input", "consensus",
                              "An empty spatial axis of x with a non-empty output is an error, in "
                              "every mode, padding, axis position and layout."};
inline const Rule kEmptyBoth{
    "grid_sample.empty-input-empty-output",
    "open",
    "An empty spatial axis of x with an empty output gives an error or the empty output.",
    {{"an error", {"pytorch"}}, {"the empty output", {"onnxruntime"}}}};
inline const Rule kEmptyOutput{
    "grid_sample.empty-output", "consensus",
    "A batch, channel count or grid extent of 0 gives an empty output of the full shape."};
inline const Rule kOutput{
    "grid_sample.output", "spec",
    "The output has x's dtype, and one element for each batch entry, channel and grid point."};
inline const Rule kPosition{
    "grid_sample.position", "spec",
    "A coordinate g on an axis of n pixels lies at (g+1)(n-1)/2 with align_corners, and otherwise "
    "at ((g+1)n-1)/2. The grid lists the innermost axis first. Linear blends the pixels around."};
inline const Rule kNearestTies{
    "grid_sample.nearest-ties", "spec",
    "Nearest takes the closest pixel, and the even one at an exact tie."};
inline const Rule kCubic{"grid_sample.cubic", "consensus",
                         "Cubic uses the coefficient -0.75, and may overshoot the pixels' range."};
inline const Rule kPadding{
    "grid_sample.padding", "consensus",
    "Padding applies to each tap, so a point just outside the image blends with its edge."};
inline const Rule kReflection{
    "grid_sample.reflection", "consensus",
    "Reflection is about -0.5 and n-0.5, or 0 and n-1 with align_corners, any number of times. An "
    "extent of 1 gives that pixel."};
inline const Rule kReflectedTie{
    "grid_sample.nearest-reflection-tie",
    "open",
    "Nearest with reflection, at a tie outside the image, rounds first or reflects first.",
    {{"round first", {"onnxruntime"}}, {"reflect first", {"pytorch"}}}};
inline const Rule kCubicBorder{
    "grid_sample.cubic-border",
    "open",
    "Cubic with border, outside the image, clamps each tap or clamps the point first.",
    {{"clamp each tap", {"onnxruntime", "pytorch"}}, {"clamp the point", {}}}};
inline const Rule kFar{"grid_sample.far-coordinates", "spec",
                       "A huge finite coordinate gives 0 under zeros, the near edge under border, "
                       "and under reflection what some position in the image gives."};
inline const Rule kNonFinite{
    "grid_sample.non-finite", "open",
    "A NaN or infinite coordinate, one that overflows when scaled, or a non-finite pixel within "
    "reach leaves that element free, and no other."};
inline const Rule kInteger{"grid_sample.integer", "spec",
                           "Integer and bool x is computed in floating point and then cast, which "
                           "truncates. A result outside the type's range is free."};
inline const Rule kLayout{"grid_sample.layout", "consensus",
                          "With nhwc, the channel axis comes last in x and in the output."};
inline const Rule kStrides{"grid_sample.strides", "spec",
                           "Strides and byte_offset move elements in memory and change no result."};
inline const Rule kLargeIndex{
    "grid_sample.large-index", "spec",
    "Results are right at every size: no index or count wraps or rounds."};
inline const Rule kSafety{"grid_sample.safety", "spec",
                          "No input causes a crash, a hang, a stray access, a changed input or an "
                          "unwritten output element."};

}  // namespace tensorvet::grid_sample
