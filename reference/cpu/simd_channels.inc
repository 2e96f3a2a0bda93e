// Channels-last sampling with many channels: a vector is consecutive channels of one tap, read
// straight from x. simd.cpp includes this once for each target.

HWY_BEFORE_NAMESPACE();
namespace tensorvet::reference::HWY_NAMESPACE {

template <int kRank, int kTaps>
struct PointTaps {
  static constexpr int kCapacity = kTaps * kTaps * (kRank == 3 ? kTaps : 1);
  int count = 0;
  const float* pixel[kCapacity];
  float weight[kCapacity];

  // Lists the taps that are not in the zero padding. `offsets` and `weights` are by axis and tap.
  template <int kAxis = kRank - 1>
  HWY_INLINE void add(const float* const x, float product, const bool (*inside)[kTaps],
                      const int64_t (*offsets)[kTaps], const float (*weights)[kTaps]) {
    HWY_UNROLL(4)
    for (int k = 0; k < kTaps; ++k) {
      if (!inside[kAxis][k]) continue;
      if constexpr (kAxis > 0) {
        add<kAxis - 1>(x + offsets[kAxis][k], product * weights[kAxis][k], inside, offsets,
                       weights);
      } else {
        pixel[count] = x + offsets[0][k];
        weight[count++] = product * weights[0][k];
      }
    }
  }

  HWY_INLINE void apply(int64_t channels, float* output) const {
    const Floats d;
    for (int64_t next = 0; next < channels; next += kLanes) {
      // The last vector overlaps the one before, and so ends at the last channel.
      const int64_t channel = std::min(next, channels - kLanes);
      Vector sum = hn::Zero(d);
      for (int i = 0; i < count; ++i) {
        const Vector value = hn::LoadU(d, pixel[i] + channel);
        sum = kTaps == 1 ? value : hn::MulAdd(splat(weight[i]), value, sum);
      }
      hn::StoreU(sum, d, output + channel);
    }
  }
};

template <int kRank, int kTaps>
void sample_channel_vectors(const Problem& problem, int64_t image, int64_t begin, int64_t end) {
  const Floats d;
  const float* x = static_cast<const float*>(problem.x) + image * problem.x_batch_stride;
  float* output = static_cast<float*>(problem.output) + image * problem.output_batch_stride;
  for (; begin < end; begin += kBlockPoints) {
    const int count = static_cast<int>(std::min<int64_t>(kBlockPoints, end - begin));
    Block<kRank> block;
    locate_block<kRank, kTaps>(problem, image, begin, count, block);
    HWY_ALIGN float block_weights[kRank][kTaps][kBlockPoints];
    for (int axis = 0; axis < kRank; ++axis) {
      for (int i = 0; i < count; i += kLanes) {
        Vector weight[kTaps];
        weigh<kTaps>(hn::Load(d, block.fraction[axis] + i), weight);
        for (int k = 0; k < kTaps; ++k) hn::Store(weight[k], d, block_weights[axis][k] + i);
      }
    }

    for (int i = 0; i < count; ++i) {
      bool inside[kRank][kTaps];
      int64_t offsets[kRank][kTaps];
      float weights[kRank][kTaps];
      for (int axis = 0; axis < kRank; ++axis) {
        for (int k = 0; k < kTaps; ++k) {
          const auto pixel = padded_pixel<int64_t>(block.first[axis][i] + k, problem.extent[axis],
                                                   problem.attributes);
          inside[axis][k] = pixel != kOutside;
          offsets[axis][k] = pixel * problem.x_stride[axis];
          weights[axis][k] = block_weights[axis][k][i];
        }
      }
      PointTaps<kRank, kTaps> taps;
      taps.add(x, 1, inside, offsets, weights);
      taps.apply(problem.channels, output + (begin + i) * problem.channels);
    }
  }
}

inline void sample_channels(const Problem& problem, int64_t image, int64_t begin, int64_t end) {
  // By rank, then in the order of Mode.
  static constexpr decltype(&sample_channels) kKernels[2][3] = {
      {sample_channel_vectors<2, 2>, sample_channel_vectors<2, 1>, sample_channel_vectors<2, 4>},
      {sample_channel_vectors<3, 2>, sample_channel_vectors<3, 1>, sample_channel_vectors<3, 4>}};
  kKernels[problem.rank - 2][static_cast<int>(problem.attributes.mode)](problem, image, begin, end);
}

}  // namespace tensorvet::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
