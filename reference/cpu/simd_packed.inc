// Samples from a PackedImage. simd.cpp includes this once for each target.
//
// Pixels are combined with one point in each 128-bit block, four vectors at a time. A transpose
// within the blocks then turns those into one vector of points for each channel.

HWY_BEFORE_NAMESPACE();
namespace tensorvet::reference::HWY_NAMESPACE {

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
    Vector sum = hn::Zero(Floats());
    HWY_UNROLL(4)
    for (int k = 0; k < kTaps; ++k) {
      const Vector value =
          interpolate<kAxis - 1, kTaps, kLane>(pixel, at + k * stride[kAxis], stride, weight);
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

template <typename T>
HWY_NOINLINE void store_scattered(const Problem& problem, const float* values, int channels,
                                  int points, T* output) {
  for (int c = 0; c < channels; ++c) {
    store_apart(hn::Load(Floats(), values + c * kLanes), Floats(),
                output + c * problem.output_channel_stride, problem.output_point_stride, points);
  }
}

template <typename T>
HWY_INLINE void store(const Problem& problem, const Vector (&v)[kQuad], int channels, int points,
                      int64_t offset) {
  const Floats d;
  T* output = static_cast<T*>(problem.output) + offset;
  HWY_ALIGN float values[kQuad * kLanes];
  if (points == kLanes && problem.output_point_stride == 1) {
    const int64_t plane = problem.output_channel_stride;
    for (int c = 0; c < channels; ++c) prefetch_ahead(output + c * plane, kPrefetchPoints);
    store_lanes(v[0], d, output);
    if (channels > 1) store_lanes(v[1], d, output + plane);
    if (channels > 2) store_lanes(v[2], d, output + 2 * plane);
    if (channels > 3) store_lanes(v[3], d, output + 3 * plane);
  } else if (points == kLanes && problem.channels <= kQuad) {
    if (channels == 2) store_interleaved<2>(v, values);
    if (channels == 3) store_interleaved<3>(v, values);
    if (channels == 4) store_interleaved<4>(v, values);
    for (int i = 0; i < channels * kLanes; i += kLanes) {
      store_lanes(hn::Load(d, values + i), d, output + i);
    }
  } else {
    for (int c = 0; c < kQuad; ++c) hn::Store(v[c], d, values + c * kLanes);
    store_scattered(problem, values, channels, points, output);
  }
}

// Of each point's first tap, from the first pixel inside the halo.
template <int kRank>
HWY_INLINE void find_offsets(const PackedImage& packed, const Block<kRank>& block, int count,
                             int32_t* offsets) {
  for (int i = 0; i < count; i += kLanes) {
    const Integers di;
    auto offset = hn::Zero(di);
    for (int axis = 0; axis < kRank; ++axis) {
      offset = offset + hn::Load(di, block.first[axis] + i) * hn::Set(di, packed.stride[axis]);
    }
    hn::Store(offset, di, offsets + i);
  }
}

template <int kRank, int kTaps>
void sample_points(const Problem& problem, const PackedImage& packed, int64_t begin, int64_t end) {
  const ptrdiff_t stride[3] = {packed.stride[0], packed.stride[1], packed.stride[2]};
  // The first pixel inside the halo.
  const float* data = packed.data + kTaps * (stride[0] + stride[1] + stride[2]);
  const int64_t output = packed.image * problem.output_batch_stride +
                         packed.first_channel * problem.output_channel_stride;
  for (; begin < end; begin += kBlockPoints) {
    const int count = static_cast<int>(std::min<int64_t>(kBlockPoints, end - begin));
    Block<kRank> block;
    locate_block<kRank, kTaps>(problem, packed.image, begin, count, block);
    HWY_ALIGN int32_t offsets[kBlockPoints];
    find_offsets(packed, block, count, offsets);
    for (int i = 0; i < count; i += kLanes) {
      Vector weight[kRank][kTaps];
      for (int axis = 0; axis < kRank; ++axis) {
        weigh<kTaps>(hn::Load(Floats(), block.fraction[axis] + i), weight[axis]);
      }
      Vector v[kQuad] = {sample_lane<kRank, kTaps, 0>(data, offsets + i, stride, weight),
                         sample_lane<kRank, kTaps, 1>(data, offsets + i, stride, weight),
                         sample_lane<kRank, kTaps, 2>(data, offsets + i, stride, weight),
                         sample_lane<kRank, kTaps, 3>(data, offsets + i, stride, weight)};
      transpose_blocks(v);
      const int points = std::min(kLanes, count - i);
      const int64_t at = output + (begin + i) * problem.output_point_stride;
      if (problem.scalar == Scalar::kFloat32) {
        store<float>(problem, v, packed.channels, points, at);
      } else if (problem.scalar == Scalar::kFloat16) {
        store<Float16>(problem, v, packed.channels, points, at);
      } else {
        store<Bfloat16>(problem, v, packed.channels, points, at);
      }
    }
  }
}

inline void sample_packed(const Problem& problem, const PackedImage& packed, int64_t begin,
                          int64_t end) {
  // By rank, then in the order of Mode.
  static constexpr decltype(&sample_packed) kKernels[2][3] = {
      {sample_points<2, 2>, sample_points<2, 1>, sample_points<2, 4>},
      {sample_points<3, 2>, sample_points<3, 1>, sample_points<3, 4>}};
  kKernels[problem.rank - 2][static_cast<int>(problem.attributes.mode)](problem, packed, begin,
                                                                        end);
}

}  // namespace tensorvet::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
