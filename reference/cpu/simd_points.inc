// From grid coordinates to taps and weights, with one point in each lane. simd.cpp includes this
// once for each target.

HWY_BEFORE_NAMESPACE();
namespace tensorvet::reference::HWY_NAMESPACE {

inline constexpr int kBlockPoints = 64;
inline constexpr int kPrefetchPoints = 256;

template <typename V = Vector>
HWY_INLINE V splat(hn::TFromV<V> value) {
  return hn::Set(hn::DFromV<V>(), value);
}

// The coordinates of one image, a vector of points at a time.
template <int kRank, typename D>
class GridReader {
 public:
  GridReader(const Problem& problem, int64_t image)
      : problem_(problem),
        first_(image * problem.grid_batch_stride),
        planar_(problem.grid_points.stride[0] == 1),
        vectors_(problem.grid_points.rank == 1 &&
                 (planar_ || (problem.grid_points.stride[0] == kRank &&
                              problem.grid_coordinate_stride == 1))) {}

  // Lanes past `count` get 0.
  HWY_INLINE void read(int64_t point, int count, hn::Vec<D>* coordinate) const {
    if (vectors_ && count >= kWidth) {
      const Scalar scalar = problem_.grid_scalar;
      if (scalar == Scalar::kFloat32) return load<float>(point, coordinate);
      if constexpr (sizeof(Real) == 8) {
        if (scalar == Scalar::kFloat64) return load<double>(point, coordinate);
      } else {
        if (scalar == Scalar::kBfloat16) return load<Bfloat16>(point, coordinate);
        if (scalar == Scalar::kFloat16 && kConvertsFloat16) return load<Float16>(point, coordinate);
      }
    }
    Real copied[kRank][kWidth] = {};
    copy(point, std::min(count, kWidth), copied);
    for (int axis = 0; axis < kRank; ++axis) coordinate[axis] = hn::LoadU(D(), copied[axis]);
  }

 private:
  using Real = hn::TFromD<D>;
  static constexpr int kWidth = hn::MaxLanes(D());

  template <typename T>
  HWY_INLINE void load(int64_t point, hn::Vec<D>* coordinate) const {
    const hn::Rebind<StoredOf<T>, D> ds;
    const auto* grid = stored(static_cast<const T*>(problem_.grid) + first_);
    hn::Vec<decltype(ds)> lanes[kRank];
    if (planar_) {
      for (int axis = 0; axis < kRank; ++axis) {
        lanes[axis] = hn::LoadU(ds, grid + point + axis * problem_.grid_coordinate_stride);
      }
    } else if constexpr (kRank == 2) {
      prefetch_ahead(grid, 2 * (point + kPrefetchPoints));
      hn::LoadInterleaved2(ds, grid + 2 * point, lanes[0], lanes[1]);
    } else {
      prefetch_ahead(grid, 3 * (point + kPrefetchPoints));
      prefetch_ahead(grid, 3 * (point + kPrefetchPoints) + 2 * kWidth);
      hn::LoadInterleaved3(ds, grid + 3 * point, lanes[0], lanes[1], lanes[2]);
    }
    for (int axis = 0; axis < kRank; ++axis) coordinate[axis] = widen_lanes<T>(D(), lanes[axis]);
  }

  HWY_NOINLINE void copy(int64_t point, int count, Real (*copied)[kWidth]) const {
    for (int i = 0; i < count; ++i) {
      const int64_t at = first_ + problem_.grid_points.offset(point + i);
      for (int axis = 0; axis < kRank; ++axis) {
        copied[axis][i] = load_float<Real>(problem_.grid_scalar, problem_.grid,
                                           at + axis * problem_.grid_coordinate_stride);
      }
    }
  }

  const Problem& problem_;
  int64_t first_;
  // Each coordinate has a plane of its own, as in a permuted flow field.
  bool planar_;
  bool vectors_;
};

// pixel_position() for a vector of points. `first` is the index of the first tap, at most kTaps
// outside the axis, and `fraction` is how far the position lies past the pixel below it.
// `direction` is -1 where the taps are those of the mirror image, and otherwise 1.
template <int kTaps, typename V>
HWY_INLINE void locate(V coordinate, hn::TFromV<V> extent, const GridSampleAttributes& attributes,
                       V& first, V& fraction, V& direction) {
  constexpr float kTapsBelow = kTaps == 4 ? 1 : 0;
  const bool reflect = attributes.padding == Padding::kReflection;
  const bool aligned = attributes.align_corners;
  V shifted = coordinate + splat<V>(1);
  if (reflect) shifted = hn::NegMulAdd(splat<V>(4), hn::Round(shifted * splat<V>(0.25f)), shifted);
  V position = hn::MulAdd(shifted, splat<V>((aligned ? extent - 1 : extent) / 2),
                          splat<V>(aligned ? 0 : -0.5f));

  // Without reflection, the limits put every tap in the padding. NaN becomes the lower one.
  const V low = splat<V>(reflect ? -extent - 0.5f : kTapsBelow - kTaps);
  position = hn::Min(hn::IfThenElse(position > low, position, low), splat<V>(extent + kTapsBelow));
  V anchor = kTaps == 1 ? hn::Round(position) : hn::Floor(position);
  fraction = position - anchor;
  direction = splat<V>(1);
  if (reflect) {
    // The same taps, read in the opposite order from their mirror image.
    const auto mirrored = anchor < splat<V>(0);
    const float shift = (aligned ? 0 : -1) - (kTaps == 1 ? 0 : 1);
    anchor = hn::IfThenElse(mirrored, splat<V>(shift) - anchor, anchor);
    anchor = hn::Min(anchor, splat<V>(extent));  // Only NaN gets beyond.
    fraction = hn::IfThenElse(mirrored, splat<V>(1) - fraction, fraction);
    direction = hn::IfThenElse(mirrored, splat<V>(-1), direction);
  }
  first = anchor - splat<V>(kTapsBelow);
}

// Where some consecutive points fall, along each axis.
template <int kRank>
struct Block {
  HWY_ALIGN int32_t first[kRank][kBlockPoints];
  HWY_ALIGN float fraction[kRank][kBlockPoints];
};

template <int kRank, int kTaps>
HWY_INLINE void locate_block(const Problem& problem, int64_t image, int64_t begin, int count,
                             Block<kRank>& block, float (*directions)[kBlockPoints] = nullptr) {
  const Floats d;
  const Integers di;
  const GridReader<kRank, Floats> grid(problem, image);
  const GridSampleAttributes attributes = problem.attributes;
  float extent[kRank];
  std::copy_n(problem.extent, kRank, extent);
  for (int i = 0; i < count; i += kLanes) {
    Vector coordinate[kRank];
    grid.read(begin + i, count - i, coordinate);
    HWY_UNROLL(3)
    for (int axis = 0; axis < kRank; ++axis) {
      Vector first;
      Vector fraction;
      Vector direction;
      locate<kTaps>(coordinate[axis], extent[axis], attributes, first, fraction, direction);
      if (directions != nullptr) hn::Store(direction, d, directions[axis] + i);
      hn::Store(hn::ConvertTo(di, first), di, block.first[axis] + i);
      hn::Store(fraction, d, block.fraction[axis] + i);
    }
  }
}

// The weights of axis_taps().
template <int kTaps, typename V>
HWY_INLINE void weigh(V t, V* weight) {
  const V s = splat<V>(1) - t;
  if constexpr (kTaps == 1) {
    weight[0] = splat<V>(1);
  } else if constexpr (kTaps == 2) {
    weight[0] = s;
    weight[1] = t;
  } else {
    const V outer = splat<V>(-0.75f) * t * s;
    weight[0] = outer * s;
    weight[1] = hn::MulAdd(hn::MulSub(splat<V>(1.25f), t, splat<V>(2.25f)), t * t, splat<V>(1));
    weight[2] = hn::MulAdd(hn::MulSub(splat<V>(1.25f), s, splat<V>(2.25f)), s * s, splat<V>(1));
    weight[3] = outer * t;
  }
}

}  // namespace tensorvet::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
