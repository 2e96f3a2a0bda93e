// Samples x in place, one channel after another, with a vector of points at a time. simd.cpp
// includes this once for each target.

HWY_BEFORE_NAMESPACE();
namespace tensorvet::reference::HWY_NAMESPACE {

// Fills a vector with runs of kRun elements. That beats a gather, which loads each element alone.
template <int kRun, typename D>
HWY_INLINE hn::Vec<D> load_runs(D d, const hn::TFromD<D>* from, const int32_t* offset) {
  if constexpr (hn::MaxLanes(D()) == kRun) {
    return hn::LoadU(d, from + offset[0]);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_runs<kRun>(half, from, offset + hn::MaxLanes(half) / kRun),
                       load_runs<kRun>(half, from, offset));
  }
}

// Adds up each run. The runs of a vector of points fill kRun vectors.
template <int kRun, typename D>
HWY_INLINE hn::Vec<D> sum_runs(D d, const hn::Vec<D>* runs) {
  if constexpr (kRun == 1) {
    return runs[0];
  } else {
    const auto low = sum_runs<kRun / 2>(d, runs);
    const auto high = sum_runs<kRun / 2>(d, runs + kRun / 2);
    return hn::ConcatEven(d, high, low) + hn::ConcatOdd(d, high, low);
  }
}

// kRuns is the number of runs in a window, or 0 to leave that to run time.
template <typename T, int kRun, int kRuns>
void sample_planes(const Problem& problem, const Share& share) {
  using Real = RealOf<T>;
  using D = hn::ScalableTag<Real>;
  constexpr int kWidth = Windows<Real>::kWidth;
  const D d;
  const hn::Rebind<StoredOf<T>, D> ds;
  Windows<Real> windows;
  list_windows<kRun>(problem, share, windows);
  const int runs = kRuns != 0 ? kRuns : windows.runs;
  const int points = share.points;
  const int64_t point_stride = problem.output_point_stride;

  for (int64_t c = share.first_channel; c < share.first_channel + share.channels; ++c) {
    const auto* plane = stored(static_cast<const T*>(problem.x)) +
                        share.image * problem.x_batch_stride + c * problem.x_channel_stride;
    T* output = static_cast<T*>(problem.output) + share.image * problem.output_batch_stride +
                c * problem.output_channel_stride + share.first_point * point_stride;
    const Real* weight = windows.weight;
    // What comes next is the next channel, or else the next points of the first one.
    const bool last = c + 1 == share.first_channel + share.channels;
    const int64_t next_output =
        last ? points * point_stride - (share.channels - 1) * problem.output_channel_stride
             : problem.output_channel_stride;
    const int64_t next_plane = last ? 0 : problem.x_channel_stride;
    for (int i = 0; i < points; i += kWidth) {
      prefetch_ahead(output + i * point_stride, next_output);
      prefetch_ahead(plane + windows.offset[i] + windows.run_offset[runs - 1], next_plane);
      hn::Vec<D> sums[kRun];
      std::fill_n(sums, kRun, hn::Zero(d));
      for (int run = 0; run < runs; ++run) {
        HWY_UNROLL(4)
        for (int k = 0; k < kRun; ++k, weight += kWidth) {
          const auto factor = hn::Load(d, weight);
          const auto pixels = load_runs<kRun>(ds, plane + windows.run_offset[run],
                                              windows.offset + i + k * kWidth / kRun);
          const auto taps = hn::IfThenZeroElse(factor == hn::Zero(d), widen_lanes<T>(d, pixels));
          sums[k] = kRuns == 1 ? taps : hn::MulAdd(factor, taps, sums[k]);
        }
      }
      const auto result = sum_runs<kRun>(d, sums);
      T* to = output + windows.start(i, points) * point_stride;
      if (point_stride == 1 && points >= kWidth) {
        store_lanes(result, d, to);
      } else {
        store_apart(result, d, to, point_stride, std::min(points, kWidth));
      }
    }
  }
}

template <typename T>
void sample_planes(const Problem& problem, const Share& share) {
  constexpr int kWideRun = std::min(4, Windows<RealOf<T>>::kWidth);
  const int taps = taps_per_axis(problem.attributes.mode);
  if (taps == 1) return sample_planes<T, 1, 1>(problem, share);
  if (problem.x_stride[0] != 1 || problem.extent[0] < taps) {
    return sample_planes<T, 1, 0>(problem, share);
  }
  if (taps == 4) return sample_planes<T, kWideRun, 0>(problem, share);
  if (problem.rank == 2) return sample_planes<T, 2, 2>(problem, share);
  sample_planes<T, 2, 0>(problem, share);
}

inline void sample_direct(const Problem& problem, const Share& share) {
  static constexpr decltype(&sample_direct) kKernels[] = {
      sample_planes<Float16>, sample_planes<Bfloat16>, sample_planes<float>, sample_planes<double>};
  kKernels[float_index(problem.scalar)](problem, share);
}

}  // namespace tensorvet::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
