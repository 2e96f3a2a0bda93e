// From grid coordinates to taps and weights, with one point in each lane. simd.cpp includes this
// once for each target.

HWY_BEFORE_NAMESPACE();
namespace tensorvet::reference::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Integers = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;
inline constexpr int kLanes = hn::MaxLanes(Floats());
inline constexpr int kBlockPoints = 64;
inline constexpr int kPrefetchPoints = 256;

HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }

// Asks for the line that lies `floats` past `at`. It need not exist: a prefetch cannot fault. The
// hardware's own prefetcher stops at each page, and loses track of streams that come in bursts.
HWY_INLINE void prefetch_ahead(const float* at, int floats) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(at) + floats * sizeof(float)));
}

// pixel_position() for a vector of points. `first` is the index of the first tap, at most kTaps
// outside the axis, and `fraction` is how far the position lies past the pixel below it.
// `direction` is -1 where the taps are those of the mirror image, and otherwise 1.
template <int kTaps>
HWY_INLINE void locate(Vector coordinate, float extent, const GridSampleAttributes& attributes,
                       Vector& first, Vector& fraction, Vector& direction) {
  constexpr float kTapsBelow = kTaps == 4 ? 1 : 0;
  const bool reflect = attributes.padding == Padding::kReflection;
  const bool aligned = attributes.align_corners;
  Vector shifted = coordinate + splat(1);
  if (reflect) shifted = hn::NegMulAdd(splat(4), hn::Round(shifted * splat(0.25f)), shifted);
  Vector position =
      hn::MulAdd(shifted, splat((aligned ? extent - 1 : extent) / 2), splat(aligned ? 0 : -0.5f));

  // Without reflection, the limits put every tap in the padding. NaN becomes the lower one.
  const Vector low = splat(reflect ? -extent - 0.5f : kTapsBelow - kTaps);
  position = hn::Min(hn::IfThenElse(position > low, position, low), splat(extent + kTapsBelow));
  Vector anchor = kTaps == 1 ? hn::Round(position) : hn::Floor(position);
  fraction = position - anchor;
  direction = splat(1);
  if (reflect) {
    // The same taps, read in the opposite order from their mirror image.
    const auto mirrored = anchor < splat(0);
    const float shift = (aligned ? 0 : -1) - (kTaps == 1 ? 0 : 1);
    anchor = hn::IfThenElse(mirrored, splat(shift) - anchor, anchor);
    anchor = hn::Min(anchor, splat(extent));  // Only NaN gets beyond.
    fraction = hn::IfThenElse(mirrored, splat(1) - fraction, fraction);
    direction = hn::IfThenElse(mirrored, splat(-1), direction);
  }
  first = anchor - splat(kTapsBelow);
}

// Where some consecutive points fall, along each axis.
template <int kRank>
struct Block {
  HWY_ALIGN int32_t first[kRank][kBlockPoints];
  HWY_ALIGN float fraction[kRank][kBlockPoints];
};

// Copies coordinates that cannot be loaded as vectors, and fills up the last vector with zeros.
inline void copy_coordinates(const Problem& problem, int64_t image, int64_t begin, int count,
                             float* coordinates) {
  for (int i = 0; i < count; ++i) {
    const int64_t at = image * problem.grid_batch_stride + problem.grid_points.offset(begin + i);
    for (int axis = 0; axis < problem.rank; ++axis) {
      *coordinates++ = load_float<float>(problem.grid_scalar, problem.grid,
                                              at + axis * problem.grid_coordinate_stride);
    }
  }
  std::fill_n(coordinates, (-count & (kLanes - 1)) * problem.rank, 0.0f);
}

template <int kRank, int kTaps>
HWY_INLINE void locate_block(const Problem& problem, int64_t image, int64_t begin, int count,
                             Block<kRank>& block, float (*directions)[kBlockPoints] = nullptr) {
  const Floats d;
  const Integers di;
  float copied[kBlockPoints * kRank];
  const float* grid = copied;
  if (problem.grid_scalar == Scalar::kFloat32 && problem.grid_coordinate_stride == 1 &&
      problem.grid_points.rank == 1 && problem.grid_points.stride[0] == kRank &&
      count % kLanes == 0) {
    grid =
        static_cast<const float*>(problem.grid) + image * problem.grid_batch_stride + begin * kRank;
  } else {
    copy_coordinates(problem, image, begin, count, copied);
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
    HWY_UNROLL(3)
    for (int axis = 0; axis < kRank; ++axis) {
      prefetch_ahead(grid + kRank * i + axis * kLanes, kRank * kPrefetchPoints);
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
template <int kTaps>
HWY_INLINE void weigh(Vector t, Vector* weight) {
  const Vector s = splat(1) - t;
  if constexpr (kTaps == 1) {
    weight[0] = splat(1);
  } else if constexpr (kTaps == 2) {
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

}  // namespace tensorvet::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
