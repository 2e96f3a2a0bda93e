// The inner loops of the backward pass. simd.cpp includes this once for each target.

HWY_BEFORE_NAMESPACE();
namespace tensorvet::reference::HWY_NAMESPACE {

using Quad = hn::FixedTag<float, kQuad>;

// grad_output for some consecutive points, with one row for each channel of a quad.
class Upstream {
 public:
  Upstream(const Gradients& gradients, const PackedImage& packed, int64_t begin, int count) {
    const Walk<kMaxSpatialRank>& points = gradients.upstream_points;
    const bool in_place = points.rank == 1 && points.stride[0] == 1 && count % kLanes == 0;
    for (int c = 0; c < kQuad; ++c) {
      // A missing channel repeats the first, and is never used.
      row[c] = c < packed.channels ? copied_[c] : row[0];
      if (c >= packed.channels) continue;
      const float* plane = static_cast<const float*>(gradients.upstream) +
                           packed.image * gradients.upstream_batch_stride +
                           (packed.first_channel + c) * gradients.upstream_channel_stride;
      if (in_place) {
        row[c] = plane + begin;
        for (int i = 0; i < count; i += 16) prefetch_ahead(row[c] + i, kPrefetchPoints);
        continue;
      }
      for (int i = 0; i < count; ++i) copied_[c][i] = plane[points.offset(begin + i)];
      std::fill_n(copied_[c] + count, -count & (kLanes - 1), 0.0f);
    }
  }

  const float* row[kQuad];

 private:
  float copied_[kQuad][kBlockPoints];
};

// Each tap is one 128-bit pixel. A wider store would overlap the next point's load, and stall it.
template <int kAxis, int kTaps>
HWY_INLINE void add_taps(float* at, const ptrdiff_t* stride, hn::Vec<Quad> value,
                         const float (*weight)[kTaps][kBlockPoints], int point) {
  const Quad q;
  HWY_UNROLL(4)
  for (int k = 0; k < kTaps; ++k) {
    const auto factor = hn::Set(q, weight[kAxis][k][point]);
    if constexpr (kAxis > 0) {
      add_taps<kAxis - 1, kTaps>(at + k * stride[kAxis], stride, value * factor, weight, point);
    } else {
      hn::Store(hn::MulAdd(value, factor, hn::Load(q, at + k * kQuad)), q, at + k * kQuad);
    }
  }
}

template <int kRank, int kTaps>
void scatter_points(const Gradients& gradients, const PackedImage& sums) {
  const Floats d;
  const Problem& problem = gradients.forward;
  const ptrdiff_t stride[3] = {sums.stride[0], sums.stride[1], sums.stride[2]};
  float* data = sums.data + kTaps * (stride[0] + stride[1] + stride[2]);
  for (int64_t begin = 0; begin < problem.points; begin += kBlockPoints) {
    const int count = static_cast<int>(std::min<int64_t>(kBlockPoints, problem.points - begin));
    Block<kRank> block;
    locate_block<kRank, kTaps>(problem, sums.image, begin, count, block);
    HWY_ALIGN int32_t offsets[kBlockPoints];
    find_offsets(sums, block, count, offsets);
    const Upstream upstream(gradients, sums, begin, count);
    HWY_ALIGN float values[kQuad * kBlockPoints];
    HWY_ALIGN float weights[kRank][kTaps][kBlockPoints];
    for (int i = 0; i < count; i += kLanes) {
      Vector v[kQuad];
      for (int c = 0; c < kQuad; ++c) v[c] = hn::LoadU(d, upstream.row[c] + i);
      store_interleaved<kQuad>(v, values + kQuad * i);
      for (int axis = 0; axis < kRank && kTaps > 1; ++axis) {
        Vector weight[kTaps];
        weigh<kTaps>(hn::Load(d, block.fraction[axis] + i), weight);
        for (int k = 0; k < kTaps; ++k) hn::Store(weight[k], d, weights[axis][k] + i);
      }
    }
    for (int i = 0; i < count; ++i) {
      const Quad q;
      const auto value = hn::Load(q, values + kQuad * i);
      float* at = data + offsets[i];
      if constexpr (kTaps == 1) {
        hn::Store(hn::Load(q, at) + value, q, at);
      } else {
        add_taps<kRank - 1, kTaps>(at, stride, value, weights, i);
      }
    }
  }
}

inline void scatter_packed(const Gradients& gradients, const PackedImage& sums) {
  // By rank, then in the order of Mode.
  static constexpr decltype(&scatter_packed) kKernels[2][3] = {
      {scatter_points<2, 2>, scatter_points<2, 1>, scatter_points<2, 4>},
      {scatter_points<3, 2>, scatter_points<3, 1>, scatter_points<3, 4>}};
  const Problem& problem = gradients.forward;
  kKernels[problem.rank - 2][static_cast<int>(problem.attributes.mode)](gradients, sums);
}

inline void unpack_row(const Gradients& gradients, const PackedImage& sums, float* row,
                       float* out) {
  const Floats d;
  const int64_t width = gradients.forward.extent[0];
  const int64_t plane = gradients.channel_stride;
  const int64_t step = gradients.pixel_stride;
  const int channels = sums.channels;
  float* pixels = row + kQuad * sums.halo;
  for (int k = 0; k < 2 * sums.halo; ++k) {
    const int64_t to = sums.halo_source[k];
    const float* from = row + kQuad * (k < sums.halo ? k : width + k);
    for (int c = 0; c < kQuad && to != kOutside; ++c) pixels[kQuad * to + c] += from[c];
  }
  int64_t i = 0;
  for (; step == 1 && i + kLanes <= width; i += kLanes) {
    Vector v[kQuad];
    hn::LoadInterleaved4(d, pixels + kQuad * i, v[0], v[1], v[2], v[3]);
    HWY_UNROLL(4)
    for (int c = 0; c < kQuad; ++c) {
      if (c >= channels) break;
      prefetch_ahead(out + c * plane + i, kPrefetchPoints);
      hn::StoreU(v[c], d, out + c * plane + i);
    }
  }
  for (; i < width; ++i) {
    for (int c = 0; c < channels; ++c) out[c * plane + i * step] = pixels[kQuad * i + c];
  }
}

// The derivatives of weigh().
template <int kTaps>
HWY_INLINE void weigh_slopes(Vector t, Vector* slope) {
  if constexpr (kTaps == 2) {
    slope[0] = splat(-1);
    slope[1] = splat(1);
  } else {
    const Vector s = splat(1) - t;
    slope[0] = splat(-0.75f) * s * hn::NegMulAdd(splat(2), t, s);
    slope[1] = hn::MulSub(splat(3.75f), t, splat(4.5f)) * t;
    slope[2] = hn::NegMulAdd(splat(3.75f), s, splat(4.5f)) * s;
    slope[3] = splat(0.75f) * t * hn::NegMulAdd(splat(2), s, t);
  }
}

// Adds a vector of points to grad_grid, or stores it there.
template <int kRank>
HWY_INLINE void accumulate(const Vector (&sums)[kRank], int points, bool first, float* out) {
  const Floats d;
  if (first && points == kLanes) return store_interleaved<kRank>(sums, out);
  HWY_ALIGN float values[kRank * kLanes];
  store_interleaved<kRank>(sums, values);
  if (points == kLanes) {
    for (int i = 0; i < kRank * kLanes; i += kLanes) {
      hn::StoreU(hn::LoadU(d, out + i) + hn::Load(d, values + i), d, out + i);
    }
    return;
  }
  for (int i = 0; i < kRank * points; ++i) out[i] = first ? values[i] : out[i] + values[i];
}

template <int kRank, int kTaps>
void gather_points(const Gradients& gradients, const PackedImage& packed, int64_t begin,
                   int64_t end) {
  const Floats d;
  const Problem& problem = gradients.forward;
  const ptrdiff_t stride[3] = {kQuad, packed.stride[1], packed.stride[2]};
  const float* data = packed.data + kTaps * (stride[0] + stride[1] + stride[2]);
  float* out = static_cast<float*>(gradients.grad_grid) + packed.image * problem.points * kRank;
  float scale[kRank];
  for (int axis = 0; axis < kRank; ++axis) {
    scale[axis] = static_cast<float>(problem.extent[axis] - problem.attributes.align_corners) / 2;
  }
  for (; begin < end; begin += kBlockPoints) {
    const int count = static_cast<int>(std::min<int64_t>(kBlockPoints, end - begin));
    Block<kRank> block;
    HWY_ALIGN float directions[kRank][kBlockPoints];
    locate_block<kRank, kTaps>(problem, packed.image, begin, count, block, directions);
    HWY_ALIGN int32_t offsets[kBlockPoints];
    find_offsets(packed, block, count, offsets);
    const Upstream upstream(gradients, packed, begin, count);
    for (int i = 0; i < count; i += kLanes) {
      Vector sums[kRank];
      for (int along = 0; along < kRank; ++along) {
        Vector weight[kRank][kTaps];
        for (int axis = 0; axis < kRank; ++axis) {
          const Vector t = hn::Load(d, block.fraction[axis] + i);
          axis == along ? weigh_slopes<kTaps>(t, weight[axis]) : weigh<kTaps>(t, weight[axis]);
        }
        Vector v[kQuad] = {sample_lane<kRank, kTaps, 0>(data, offsets + i, stride, weight),
                           sample_lane<kRank, kTaps, 1>(data, offsets + i, stride, weight),
                           sample_lane<kRank, kTaps, 2>(data, offsets + i, stride, weight),
                           sample_lane<kRank, kTaps, 3>(data, offsets + i, stride, weight)};
        transpose_blocks(v);
        Vector sum = v[0] * hn::LoadU(d, upstream.row[0] + i);
        HWY_UNROLL(3)
        for (int c = 1; c < kQuad; ++c) {
          if (c < packed.channels) sum = hn::MulAdd(v[c], hn::LoadU(d, upstream.row[c] + i), sum);
        }
        sums[along] = sum * (hn::Load(d, directions[along] + i) * splat(scale[along]));
      }
      accumulate(sums, std::min(kLanes, count - i), packed.first_channel == 0,
                 out + (begin + i) * kRank);
    }
  }
}

inline void gather_packed(const Gradients& gradients, const PackedImage& packed, int64_t begin,
                          int64_t end) {
  // By rank, then linear and cubic.
  static constexpr decltype(&gather_packed) kKernels[2][2] = {
      {gather_points<2, 2>, gather_points<2, 4>}, {gather_points<3, 2>, gather_points<3, 4>}};
  const Problem& problem = gradients.forward;
  kKernels[problem.rank - 2][problem.attributes.mode == Mode::kCubic](gradients, packed, begin,
                                                                      end);
}

}  // namespace tensorvet::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
