// Samples a channels-last x in place: a vector is consecutive channels of one tap. simd.cpp
// includes this once for each target.

HWY_BEFORE_NAMESPACE();
namespace tensorvet::reference::HWY_NAMESPACE {

// Writes kVectors vectors of channels of one point. `weight` is that of its first tap. kTaps is the
// number of pixels in a window, or 0 to leave that to run time.
template <int kVectors, int kTaps, typename D, typename T>
HWY_INLINE void blend_vectors(D d, const Windows<RealOf<T>>& windows, const RealOf<T>* weight,
                              const T* window, T* output) {
  constexpr int kWidth = hn::MaxLanes(D());
  hn::Vec<D> sums[kVectors];
  std::fill_n(sums, kVectors, hn::Zero(d));
  for (int tap = 0; tap < (kTaps != 0 ? kTaps : windows.runs); ++tap) {
    const auto factor = hn::Set(d, weight[tap * windows.kWidth]);
    const auto unused = factor == hn::Zero(d);
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      const auto pixel = load_lanes(d, window + windows.run_offset[tap] + v * kWidth);
      const auto value = hn::IfThenZeroElse(unused, pixel);
      sums[v] = kTaps == 1 ? value : hn::MulAdd(factor, value, sums[v]);
    }
  }
  for (int v = 0; v < kVectors; ++v) store_lanes(sums[v], d, output + v * kWidth);
}

// Writes `channels` channels of the vector of points that starts at slot `i` of the windows.
template <int kTaps, typename D, typename T>
void blend_points(const Windows<RealOf<T>>& windows, int i, int points, const T* x,
                  int64_t channels, T* output, int64_t point_stride) {
  constexpr int kWidth = hn::MaxLanes(D());
  constexpr int kUnrolled = 4;
  const RealOf<T>* weight = windows.weight + i * windows.runs;
  for (int lane = 0; lane < points; ++lane, ++weight, output += point_stride) {
    const T* window = x + windows.offset[i + lane];
    int64_t c = 0;
    for (; c + kUnrolled * kWidth <= channels; c += kUnrolled * kWidth) {
      blend_vectors<kUnrolled, kTaps>(D(), windows, weight, window + c, output + c);
    }
    for (; c < channels; c += kWidth) {
      // The last vector overlaps the one before, and so ends at the last channel.
      const int64_t at = std::min(c, channels - kWidth);
      blend_vectors<1, kTaps>(D(), windows, weight, window + at, output + at);
    }
  }
}

template <typename T>
auto choose_blend(int taps, int64_t channels) {
  using Wide = hn::ScalableTag<RealOf<T>>;
  using Narrow = hn::CappedTag<RealOf<T>, kQuad>;
  if (channels < Windows<RealOf<T>>::kWidth) {
    return taps == 1 ? blend_points<1, Narrow, T> : blend_points<0, Narrow, T>;
  }
  if (taps == 4) return blend_points<4, Wide, T>;
  return taps == 1 ? blend_points<1, Wide, T> : blend_points<0, Wide, T>;
}

template <typename T>
void sample_pixels(const Problem& problem, const Share& share) {
  constexpr int kWidth = Windows<RealOf<T>>::kWidth;
  constexpr int64_t kTileChannels = 64;
  Windows<RealOf<T>> windows;
  list_windows<1>(problem, share, windows);
  const auto blend = choose_blend<T>(windows.runs, share.channels);
  const int points = std::min(kWidth, share.points);
  const int64_t point_stride = problem.output_point_stride;
  const int64_t channel_stride = problem.output_channel_stride;
  const T* x =
      static_cast<const T*>(problem.x) + share.image * problem.x_batch_stride + share.first_channel;
  T* output = static_cast<T*>(problem.output) + share.image * problem.output_batch_stride +
              share.first_point * point_stride + share.first_channel * channel_stride;
  if (channel_stride == 1) {
    for (int i = 0; i < share.points; i += kWidth) {
      blend(windows, i, points, x, share.channels,
            output + windows.start(i, share.points) * point_stride, point_stride);
    }
    return;
  }

  // The output has a plane for each channel, so results pass through a tile that is then turned.
  const int64_t channels = std::min(kTileChannels, share.channels);
  for (int64_t next = 0; next < share.channels; next += channels) {
    const int64_t first = std::min(next, share.channels - channels);
    for (int i = 0; i < share.points; i += kWidth) {
      T tile[kWidth][kTileChannels];
      blend(windows, i, points, x + first, channels, &tile[0][0], kTileChannels);
      T* to = output + first * channel_stride + windows.start(i, share.points);
      for (int64_t c = 0; c < channels; ++c, to += channel_stride) {
        for (int lane = 0; lane < points; ++lane) to[lane] = tile[lane][c];
      }
    }
  }
}

inline void sample_channels(const Problem& problem, const Share& share) {
  static constexpr decltype(&sample_channels) kKernels[] = {
      sample_pixels<Float16>, sample_pixels<Bfloat16>, sample_pixels<float>, sample_pixels<double>};
  kKernels[float_index(problem.scalar)](problem, share);
}

}  // namespace tensorvet::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
