// Lists the taps of some points for the kernels that read x in place. simd.cpp includes this once
// for each target.
//
// A point's window is a box of pixels, as wide on each axis as the mode has taps, that is pushed
// inside the image. It holds every pixel that the point needs under any padding. So the padding
// only changes weights, and all windows have the same shape. A pixel of weight 0 may be no tap at
// all, and a kernel must keep its value out of the sum: it could be NaN.

HWY_BEFORE_NAMESPACE();
namespace tensorvet::reference::HWY_NAMESPACE {

// A run is as many neighbours in a row as one load reads.
template <typename Real>
struct Windows {
  static constexpr int kWidth = hn::MaxLanes(hn::ScalableTag<Real>());

  int runs;
  // From a window's first pixel to each run, in elements of x.
  int64_t run_offset[kMaxTaps * kMaxTaps * kMaxTaps];
  // Of each point's window, in its channel.
  HWY_ALIGN int32_t offset[kSharePoints];
  // By vector of points, then by run, by lane and by pixel of the run.
  HWY_ALIGN Real weight[kShareWeights];

  // The point in lane 0 of the vector that would start at point i. The last vector overlaps the one
  // before it, and so ends at the last point.
  static int start(int i, int points) { return std::max(0, std::min(i, points - kWidth)); }
};

// padded_pixel() for a vector. A tap in the zero padding comes out negative.
template <typename V>
HWY_INLINE V pad(V index, hn::TFromV<V> extent, const GridSampleAttributes& attributes) {
  const V last = splat<V>(extent - 1);
  if (attributes.padding == Padding::kZeros) {
    return hn::IfThenElse(index > last, splat<V>(kOutside), index);
  }
  if (attributes.padding == Padding::kReflection) {
    const V low_mirror = splat<V>(attributes.align_corners ? 0 : -1);
    index = hn::Max(index, low_mirror - index);
    index = hn::Min(index, last + last - low_mirror - index);
    index = hn::Max(index, low_mirror - index);
  }
  return hn::Min(hn::Max(index, splat<V>(0)), last);
}

// Gives the window's first pixel along one axis, and the weight of each of its pixels.
template <int kTaps, typename V>
HWY_INLINE V place_window(V first, V fraction, hn::TFromV<V> extent,
                          const GridSampleAttributes& attributes, V* weight) {
  if constexpr (kTaps == 1) {
    const V pixel = pad(first, extent, attributes);
    weight[0] = hn::IfThenZeroElse(pixel < splat<V>(0), splat<V>(1));
    return hn::Max(pixel, splat<V>(0));
  }
  weigh<kTaps>(fraction, weight);
  const V pushed = hn::Min(first, splat<V>(extent - kTaps));
  const V origin = hn::Max(pushed, splat<V>(0));
  if (extent >= kTaps && hn::AllTrue(hn::DFromV<V>(), origin == first)) return origin;

  V tap_weight[kTaps];
  std::copy_n(weight, kTaps, tap_weight);
  HWY_UNROLL(4)
  for (int k = 0; k < kTaps; ++k) {
    const V pixel = pad(first + splat<V>(k), extent, attributes) - origin;
    HWY_UNROLL(4)
    for (int j = 0; j < kTaps; ++j) {
      const V term = hn::IfThenElseZero(pixel == splat<V>(j), tap_weight[k]);
      weight[j] = k == 0 ? term : weight[j] + term;
    }
  }
  return origin;
}

// On an axis narrower than the window, the surplus pixels repeat the last one.
template <int kRank, int kTaps, int kRun, typename Real>
void list_runs(const Problem& problem, Windows<Real>& windows) {
  const auto along = [&](int axis, int k) {
    return std::min<int64_t>(k, problem.extent[axis] - 1) * problem.x_stride[axis];
  };
  int runs = 0;
  for (int z = 0; z < (kRank == 3 ? kTaps : 1); ++z) {
    for (int y = 0; y < kTaps; ++y) {
      for (int x = 0; x < kTaps; x += kRun) {
        windows.run_offset[runs++] = (kRank == 3 ? along(2, z) : 0) + along(1, y) + along(0, x);
      }
    }
  }
  windows.runs = runs;
}

template <int kRank, int kTaps, int kRun, typename Real>
void list_windows(const Problem& problem, const Share& share, Windows<Real>& windows) {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;
  constexpr int kWidth = Windows<Real>::kWidth;
  constexpr int kLocatedPoints = 128;
  const hn::Rebind<int32_t, D> di;
  list_runs<kRank, kTaps, kRun>(problem, windows);
  const GridReader<kRank, D> grid(problem, share.image);
  const GridSampleAttributes attributes = problem.attributes;
  const int points = share.points;
  Real extent[kRank];
  std::copy_n(problem.extent, kRank, extent);

  Real* listed = windows.weight;
  HWY_ALIGN Real first[kRank][kLocatedPoints];
  HWY_ALIGN Real fraction[kRank][kLocatedPoints];
  for (int i = 0; i < points; i += kWidth) {
    const int slot = i & (kLocatedPoints - 1);
    // In a loop of its own, since the processor overlaps two short chains better than a long one.
    for (int j = 0; slot == 0 && j < std::min(kLocatedPoints, points - i); j += kWidth) {
      V coordinate[kRank];
      grid.read(share.first_point + windows.start(i + j, points), points, coordinate);
      HWY_UNROLL(3)
      for (int axis = 0; axis < kRank; ++axis) {
        V found[3];
        locate<kTaps>(coordinate[axis], extent[axis], attributes, found[0], found[1], found[2]);
        hn::Store(found[0], D(), first[axis] + j);
        hn::Store(found[1], D(), fraction[axis] + j);
      }
    }
    V weight[kRank][kTaps];
    auto offset = hn::Zero(di);
    HWY_UNROLL(3)
    for (int axis = 0; axis < kRank; ++axis) {
      const V origin = place_window<kTaps>(hn::Load(D(), first[axis] + slot),
                                           hn::Load(D(), fraction[axis] + slot), extent[axis],
                                           attributes, weight[axis]);
      const auto stride = hn::Set(di, static_cast<int32_t>(problem.x_stride[axis]));
      if constexpr (sizeof(Real) == 8) {
        offset = offset + hn::DemoteTo(di, origin) * stride;
      } else {
        offset = offset + hn::ConvertTo(di, origin) * stride;
      }
    }
    hn::Store(offset, di, windows.offset + i);

    for (int z = 0; z < (kRank == 3 ? kTaps : 1); ++z) {
      for (int y = 0; y < kTaps; ++y) {
        const V row = kRank == 3 ? weight[kRank - 1][z] * weight[1][y] : weight[1][y];
        for (int x = 0; x < kTaps; x += kRun, listed += kRun * kWidth) {
          V run[kRun];
          for (int k = 0; k < kRun; ++k) run[k] = row * weight[0][x + k];
          store_interleaved<kRun>(run, listed);
        }
      }
    }
  }
}

// kRun is at most the taps of an axis.
template <int kRun, typename Real>
void list_windows(const Problem& problem, const Share& share, Windows<Real>& windows) {
  const bool flat = problem.rank == 2;
  const int taps = taps_per_axis(problem.attributes.mode);
  if constexpr (kRun == 1) {
    if (taps == 1) {
      return (flat ? list_windows<2, 1, 1, Real> : list_windows<3, 1, 1, Real>)(problem, share,
                                                                                windows);
    }
  }
  if constexpr (kRun <= 2) {
    if (taps == 2) {
      return (flat ? list_windows<2, 2, kRun, Real>
                   : list_windows<3, 2, kRun, Real>)(problem, share, windows);
    }
  }
  (flat ? list_windows<2, 4, kRun, Real> : list_windows<3, 4, kRun, Real>)(problem, share, windows);
}

}  // namespace tensorvet::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
