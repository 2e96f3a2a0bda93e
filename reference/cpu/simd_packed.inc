// Sampling from a PackedImage. simd.cpp includes this once for each target.
//
// Positions and weights are computed with one point in each lane. Pixels are combined with one
// point in each 128-bit block, four vectors at a time, and a transpose within the blocks turns
// those into one vector of points for each channel.

HWY_BEFORE_NAMESPACE();
namespace tensorvet::reference::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Integers = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;
inline constexpr int kLanes = hn::MaxLanes(Floats());
inline constexpr int kBlockPoints = 128;

HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }

inline void pack_row(const Problem& problem, const PackedImage& packed, const float* source,
                     float* row) {
  const Floats d;
  const int64_t width = problem.extent[0];
  const int64_t step = problem.x_stride[0];
  // A missing channel repeats the last one, and is never stored.
  const float* plane[kQuad];
  for (int c = 0; c < kQuad; ++c) {
    plane[c] = source + std::min(c, packed.channels - 1) * problem.x_channel_stride;
  }
  float* pixels = row + kQuad * packed.halo;
  int64_t i = 0;
  for (; step == 1 && i + kLanes <= width; i += kLanes) {
    hn::StoreInterleaved4(hn::LoadU(d, plane[0] + i), hn::LoadU(d, plane[1] + i),
                          hn::LoadU(d, plane[2] + i), hn::LoadU(d, plane[3] + i), d,
                          pixels + kQuad * i);
  }
  for (; i < width; ++i) {
    for (int c = 0; c < kQuad; ++c) pixels[kQuad * i + c] = plane[c][i * step];
  }
  const hn::Full128<float> quad;
  for (int k = 0; k < 2 * packed.halo; ++k) {
    const int64_t from = packed.halo_source[k];
    hn::StoreU(from == kOutside ? hn::Zero(quad) : hn::LoadU(quad, pixels + kQuad * from), quad,
               row + kQuad * (k < packed.halo ? k : width + k));
  }
}

// pixel_position() for a vector of points. `first` is the first tap's index in the padded axis, and
// `fraction` is how far the position lies past the pixel below it.
template <int kTaps>
HWY_INLINE void locate(Vector coordinate, float extent, const GridSampleAttributes& attributes,
                       Vector& first, Vector& fraction) {
  constexpr float kTapsBelow = kTaps == 4 ? 1 : 0;
  const bool reflect = attributes.padding == Padding::kReflection;
  const bool aligned = attributes.align_corners;
  Vector shifted = coordinate + splat(1);
  if (reflect) shifted = hn::NegMulAdd(splat(4), hn::Round(shifted * splat(0.25f)), shifted);
  Vector position =
      hn::MulAdd(shifted, splat((aligned ? extent - 1 : extent) / 2), splat(aligned ? 0 : -0.5f));

  // Without reflection, the limits put every tap in the halo. NaN becomes the lower one.
  const Vector low = splat(reflect ? -extent - 0.5f : kTapsBelow - kTaps);
  position = hn::Min(hn::IfThenElse(position > low, position, low), splat(extent + kTapsBelow));
  Vector anchor = kTaps == 1 ? hn::Round(position) : hn::Floor(position);
  fraction = position - anchor;
  if (reflect) {
    // The same taps, read in the opposite order from their mirror image.
    const auto mirrored = anchor < splat(0);
    const float shift = (aligned ? 0 : -1) - (kTaps == 1 ? 0 : 1);
    anchor = hn::IfThenElse(mirrored, splat(shift) - anchor, anchor);
    anchor = hn::Min(anchor, splat(extent));  // Only NaN gets beyond.
    fraction = hn::IfThenElse(mirrored, splat(1) - fraction, fraction);
  }
  first = anchor + splat(kTaps - kTapsBelow);
}

// Where some consecutive points fall in the packed image.
template <int kRank>
struct Block {
  HWY_ALIGN int32_t offset[kBlockPoints];
  HWY_ALIGN float fraction[kRank][kBlockPoints];
};

// Copies coordinates that cannot be loaded as vectors, and fills up the last vector with zeros.
inline void copy_coordinates(const Problem& problem, int64_t image, int64_t begin, int count,
                             float* coordinates) {
  for (int i = 0; i < count; ++i) {
    const int64_t at = image * problem.grid_batch_stride + problem.grid_points.offset(begin + i);
    for (int axis = 0; axis < problem.rank; ++axis) {
      *coordinates++ = load_coordinate<float>(problem.grid_scalar, problem.grid,
                                              at + axis * problem.grid_coordinate_stride);
    }
  }
  std::fill_n(coordinates, (-count & (kLanes - 1)) * problem.rank, 0.0f);
}

template <int kRank, int kTaps>
HWY_INLINE void locate_block(const Problem& problem, const PackedImage& packed, int64_t begin,
                             int count, Block<kRank>& block) {
  const Floats d;
  const Integers di;
  float copied[kBlockPoints * kRank];
  const float* grid = copied;
  if (problem.grid_scalar == Scalar::kFloat32 && problem.grid_coordinate_stride == 1 &&
      problem.grid_points.rank == 1 && problem.grid_points.stride[0] == kRank &&
      count % kLanes == 0) {
    grid = static_cast<const float*>(problem.grid) + packed.image * problem.grid_batch_stride +
           begin * kRank;
  } else {
    copy_coordinates(problem, packed.image, begin, count, copied);
  }

  const GridSampleAttributes attributes = problem.attributes;
  float extent[kRank];
  std::copy_n(problem.extent, kRank, extent);
  for (int i = 0; i < count; i += kLanes) {
    Vector coordinate[kRank];
    if constexpr (kRank == 2) {
      hn::LoadInterleaved2(d, grid + 2 * i, coordinate[0], coordinate[1]);
    } else {
      hn::LoadInterleaved3(d, grid + 3 * i, coordinate[0], coordinate[1], coordinate[2]);
    }
    auto offset = hn::Zero(di);
    HWY_UNROLL(3)
    for (int axis = 0; axis < kRank; ++axis) {
      Vector first;
      Vector fraction;
      locate<kTaps>(coordinate[axis], extent[axis], attributes, first, fraction);
      offset = offset + hn::ConvertTo(di, first) * hn::Set(di, packed.stride[axis]);
      if (kTaps > 1) hn::Store(fraction, d, block.fraction[axis] + i);
    }
    hn::Store(offset, di, block.offset + i);
  }
}

// The weights of axis_taps().
template <int kTaps>
HWY_INLINE void weigh(Vector t, Vector* weight) {
  const Vector s = splat(1) - t;
  if constexpr (kTaps == 2) {
    weight[0] = s;
    weight[1] = t;
  } else {
    const Vector outer = splat(-0.75f) * t * s;
    weight[0] = outer * s;
    weight[1] = hn::MulAdd(hn::MulSub(splat(1.25f), t, splat(2.25f)), t * t, splat(1));
    weight[2] = hn::MulAdd(hn::MulSub(splat(1.25f), s, splat(2.25f)), s * s, splat(1));
    weight[3] = outer * t;
  }
}

// One pixel in each 128-bit block.
template <typename D>
HWY_INLINE hn::Vec<D> load_pixels(D d, const float* const* pixel, ptrdiff_t at) {
  if constexpr (hn::MaxLanes(D()) == kQuad) {
    return hn::LoadU(d, pixel[0] + at);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_pixels(half, pixel + hn::MaxLanes(half) / kQuad, at),
                       load_pixels(half, pixel, at));
  }
}

template <int kAxis, int kTaps, int kLane>
HWY_INLINE Vector interpolate(const float* const* pixel, ptrdiff_t at, const ptrdiff_t* stride,
                              const Vector (*weight)[kTaps]) {
  if constexpr (kAxis < 0 || kTaps == 1) {
    return load_pixels(Floats(), pixel, at);
  } else {
    const ptrdiff_t step = kAxis == 0 ? kQuad : stride[kAxis];
    Vector sum = hn::Zero(Floats());
    HWY_UNROLL(4)
    for (int k = 0; k < kTaps; ++k) {
      const Vector value =
          interpolate<kAxis - 1, kTaps, kLane>(pixel, at + k * step, stride, weight);
      const Vector factor = hn::Broadcast<kLane>(weight[kAxis][k]);
      sum = k == 0 ? factor * value : hn::MulAdd(factor, value, sum);
    }
    return sum;
  }
}

// All channels of the points in lane kLane of each 128-bit block.
template <int kRank, int kTaps, int kLane>
HWY_INLINE Vector sample_lane(const float* data, const int32_t* offset, const ptrdiff_t* stride,
                              const Vector (*weight)[kTaps]) {
  const float* pixel[kLanes / kQuad];
  for (int b = 0; b < kLanes / kQuad; ++b) pixel[b] = data + offset[kQuad * b + kLane];
  return interpolate<kRank - 1, kTaps, kLane>(pixel, 0, stride, weight);
}

HWY_INLINE void transpose_blocks(Vector (&v)[kQuad]) {
  const Floats d;
  const Vector low02 = hn::InterleaveLower(d, v[0], v[2]);
  const Vector low13 = hn::InterleaveLower(d, v[1], v[3]);
  const Vector high02 = hn::InterleaveUpper(d, v[0], v[2]);
  const Vector high13 = hn::InterleaveUpper(d, v[1], v[3]);
  v[0] = hn::InterleaveLower(d, low02, low13);
  v[1] = hn::InterleaveUpper(d, low02, low13);
  v[2] = hn::InterleaveLower(d, high02, high13);
  v[3] = hn::InterleaveUpper(d, high02, high13);
}

inline void store_scalars(const Problem& problem, const float* values, int channels, int points,
                          float* output) {
  for (int c = 0; c < channels; ++c) {
    for (int i = 0; i < points; ++i) {
      output[c * problem.output_channel_stride + i * problem.output_point_stride] =
          values[c * kLanes + i];
    }
  }
}

HWY_INLINE void store(const Problem& problem, const Vector (&v)[kQuad], int channels, int points,
                      float* output) {
  const Floats d;
  if (points == kLanes && problem.output_point_stride == 1) {
    const int64_t plane = problem.output_channel_stride;
    hn::StoreU(v[0], d, output);
    if (channels > 1) hn::StoreU(v[1], d, output + plane);
    if (channels > 2) hn::StoreU(v[2], d, output + 2 * plane);
    if (channels > 3) hn::StoreU(v[3], d, output + 3 * plane);
  } else if (points == kLanes && problem.channels == 3) {
    hn::StoreInterleaved3(v[0], v[1], v[2], d, output);
  } else if (points == kLanes && problem.channels == 4) {
    hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, output);
  } else {
    HWY_ALIGN float values[kQuad * kLanes];
    for (int c = 0; c < kQuad; ++c) hn::Store(v[c], d, values + c * kLanes);
    store_scalars(problem, values, channels, points, output);
  }
}

template <int kRank, int kTaps>
void sample_points(const Problem& problem, const PackedImage& packed, int64_t begin, int64_t end) {
  const float* data = packed.data;
  const ptrdiff_t stride[3] = {packed.stride[0], packed.stride[1], packed.stride[2]};
  float* output = static_cast<float*>(problem.output) + packed.image * problem.output_batch_stride +
                  packed.first_channel * problem.output_channel_stride;
  for (; begin < end; begin += kBlockPoints) {
    const int count = static_cast<int>(std::min<int64_t>(kBlockPoints, end - begin));
    Block<kRank> block;
    locate_block<kRank, kTaps>(problem, packed, begin, count, block);
    for (int i = 0; i < count; i += kLanes) {
      Vector weight[kRank][kTaps];
      if constexpr (kTaps > 1) {
        for (int axis = 0; axis < kRank; ++axis) {
          weigh<kTaps>(hn::Load(Floats(), block.fraction[axis] + i), weight[axis]);
        }
      }
      Vector v[kQuad] = {sample_lane<kRank, kTaps, 0>(data, block.offset + i, stride, weight),
                         sample_lane<kRank, kTaps, 1>(data, block.offset + i, stride, weight),
                         sample_lane<kRank, kTaps, 2>(data, block.offset + i, stride, weight),
                         sample_lane<kRank, kTaps, 3>(data, block.offset + i, stride, weight)};
      transpose_blocks(v);
      store(problem, v, packed.channels, std::min(kLanes, count - i),
            output + (begin + i) * problem.output_point_stride);
    }
  }
}

inline void sample_packed(const Problem& problem, const PackedImage& packed, int64_t begin,
                          int64_t end) {
  // By rank, then in the order of Mode.
  constexpr decltype(&sample_packed) kKernels[2][3] = {
      {sample_points<2, 2>, sample_points<2, 1>, sample_points<2, 4>},
      {sample_points<3, 2>, sample_points<3, 1>, sample_points<3, 4>}};
  kKernels[problem.rank - 2][static_cast<int>(problem.attributes.mode)](problem, packed, begin,
                                                                        end);
}

}  // namespace tensorvet::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
