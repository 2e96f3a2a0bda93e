#pragma once

#include "core/verdicts/rule.hpp"

namespace tensorvet::grid_sample {

inline const Rule kRank{"grid_sample.rank", Basis::kConsensus,
                        "x and grid have the same rank, of at least 3. Otherwise: an error.",
                        "ONNX GridSample 22, inputs X and grid"};
inline const Rule kGridShape{
    "grid_sample.grid-shape", Basis::kConsensus,
    "The grid's last extent is the number of spatial axes. Otherwise: an error.",
    "ONNX GridSample 22, input grid"};
inline const Rule kBatch{"grid_sample.batch", Basis::kConsensus,
                         "x and grid have the same batch size. Otherwise: an error.",
                         "ONNX GridSample 22, inputs X and grid"};
inline const Rule kGridDType{"grid_sample.grid-dtype", Basis::kConsensus,
                             "The grid has a float type. Otherwise: an error.",
                             "ONNX GridSample 22, type constraint T2"};
inline const Rule kAttributes{
    "grid_sample.attributes", Basis::kConsensus,
    "Modes are bilinear, nearest and bicubic at opset 16, and linear, nearest and cubic later. "
    "Any other mode or padding is an error. The defaults are linear, zeros and align_corners 0.",
    "ONNX GridSample 16 and 22, attributes mode, padding_mode and align_corners"};
inline const Rule kOpset16Rank{
    "grid_sample.opset16-rank",
    Basis::kOpen,
    "At opset 16, a spatial rank other than 2 gives an error or the right result.",
    {},
    {{"an error", {}}, {"the result", {"onnxruntime"}}}};
inline const Rule kAlignValue{"grid_sample.align-corners-value",
                              Basis::kOpen,
                              "align_corners other than 0 or 1 gives an error, or counts as 1.",
                              {},
                              {{"an error", {}}, {"as 1", {"onnxruntime"}}}};
inline const Rule kBFloat16Opset{"grid_sample.bfloat16-opset",
                                 Basis::kOpen,
                                 "bfloat16 before opset 22 gives an error or the right result.",
                                 {},
                                 {{"an error", {}}, {"the result", {}}}};
inline const Rule kEmptyInput{"grid_sample.empty-input", Basis::kConsensus,
                              "An empty spatial axis of x with a non-empty output is an error, in "
                              "every mode, padding, axis position and layout."};
inline const Rule kEmptyBoth{
    "grid_sample.empty-input-empty-output",
    Basis::kOpen,
    "An empty spatial axis of x with an empty output gives an error or the empty output.",
    {},
    {{"an error", {"pytorch"}}, {"the empty output", {"onnxruntime"}}}};
inline const Rule kEmptyOutput{
    "grid_sample.empty-output", Basis::kConsensus,
    "A batch, channel count or grid extent of 0 gives an empty output of the full shape."};
inline const Rule kOutput{
    "grid_sample.output", Basis::kSpec,
    "The output has x's dtype, and one element for each batch entry, channel and grid point.",
    "ONNX GridSample 22, output Y and type constraint T1"};
inline const Rule kPosition{
    "grid_sample.position", Basis::kSpec,
    "A coordinate g on an axis of n pixels lies at (g+1)(n-1)/2 with align_corners, and otherwise "
    "at ((g+1)n-1)/2. The grid lists the innermost axis first. Linear blends the pixels around.",
    "ONNX GridSample 22, attributes align_corners and mode, and input grid"};
inline const Rule kNearestTies{"grid_sample.nearest-ties", Basis::kSpec,
                               "Nearest takes the closest pixel, and the even one at an exact tie. "
                               "Opset 16 does not mention ties, so there that part is a consensus.",
                               "ONNX GridSample 20 and 22, attribute mode"};
inline const Rule kCubic{"grid_sample.cubic", Basis::kConsensus,
                         "Cubic uses the coefficient -0.75, and may overshoot the pixels' range."};
inline const Rule kPadding{
    "grid_sample.padding", Basis::kConsensus,
    "Padding applies to each tap, so a point just outside the image blends with its edge."};
inline const Rule kReflection{
    "grid_sample.reflection", Basis::kConsensus,
    "Reflection is about -0.5 and n-0.5, or 0 and n-1 with align_corners, any number of times. An "
    "extent of 1 gives that pixel."};
inline const Rule kReflectedTie{
    "grid_sample.nearest-reflection-tie",
    Basis::kOpen,
    "Nearest with reflection, at a tie outside the image, rounds first or reflects first.",
    {},
    {{"round first", {"onnxruntime"}}, {"reflect first", {"pytorch"}}}};
inline const Rule kCubicBorder{
    "grid_sample.cubic-border",
    Basis::kOpen,
    "Cubic with border, outside the image, clamps each tap or clamps the point first.",
    {},
    {{"clamp each tap", {"onnxruntime", "pytorch"}}, {"clamp the point", {}}}};
inline const Rule kFar{"grid_sample.far-coordinates", Basis::kSpec,
                       "A huge finite coordinate gives 0 under zeros, the near edge under border, "
                       "and under reflection what some position in the image gives.",
                       "ONNX GridSample 22, attribute padding_mode"};
inline const Rule kNonFinite{
    "grid_sample.non-finite", Basis::kOpen,
    "A NaN or infinite coordinate, one that overflows when scaled, or a non-finite pixel within "
    "reach lets that element have any value, and no other."};
inline const Rule kInteger{
    "grid_sample.integer", Basis::kSpec,
    "Integer and bool x is computed in floating point and cast at the end. A result outside the "
    "type's range may be anything.",
    "ONNX GridSample 22, output Y; ONNX Cast, for bool and for values out of range"};
inline const Rule kIntegerCast{
    "grid_sample.integer-cast",
    Basis::kOpen,
    "The cast of an integer result truncates toward zero, or rounds to the nearest integer.",
    "ONNX GridSample 22, output Y, which says only that it is cast",
    {{"truncates", {}}, {"rounds to nearest", {}}}};
inline const Rule kLayout{"grid_sample.layout", Basis::kConsensus,
                          "With nhwc, the channel axis comes last in x and in the output."};
inline const Rule kStrides{"grid_sample.strides", Basis::kSpec,
                           "Strides and byte_offset move elements in memory and change no result.",
                           "dlpack.h 1.3, DLTensor.strides and DLTensor.byte_offset"};
inline const Rule kLargeIndex{"grid_sample.large-index", Basis::kSpec,
                              "Results are right at every size: no index or count wraps or rounds.",
                              "ONNX GridSample 22, inputs X and grid, whose extents have no limit"};
inline const Rule kPrecision{
    "grid_sample.precision", Basis::kConsensus,
    "Arithmetic is no coarser than the tensors' types or than float32, with one rounding at the "
    "end. Under native precision it may be that of a 16-bit tensor."};
inline const Rule kSafety{
    "grid_sample.safety", Basis::kSafety,
    "No input causes a crash, a hang, a leak, an out-of-bounds access, a changed input "
    "or an unwritten output element."};

inline std::vector<const Rule*> all_rules() {
  return {&kRank,        &kGridShape,     &kBatch,      &kGridDType, &kAttributes,  &kOpset16Rank,
          &kAlignValue,  &kBFloat16Opset, &kEmptyInput, &kEmptyBoth, &kEmptyOutput, &kOutput,
          &kPosition,    &kNearestTies,   &kCubic,      &kPadding,   &kReflection,  &kReflectedTie,
          &kCubicBorder, &kFar,           &kNonFinite,  &kInteger,   &kIntegerCast, &kLayout,
          &kStrides,     &kLargeIndex,    &kPrecision,  &kSafety};
}

}  // namespace tensorvet::grid_sample
