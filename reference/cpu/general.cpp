// Each point becomes a list of taps, once, and the list is applied to every channel.
#include "cpu/general.hpp"

#include <algorithm>
#include <type_traits>

#include "common/axis.hpp"
#include "cpu/parallel.hpp"

namespace tensorvet::reference {
namespace {

constexpr int kTapCapacity = 1 << (2 * kMaxSpatialRank);  // one cubic point of the highest rank
constexpr int64_t kTilePoints = 256;
constexpr int64_t kTileChannels = 512;

struct Tap {
  int64_t offset;
  double weight;
};

// Some consecutive points and channels of one image.
struct Tile {
  int64_t image;
  int64_t first_point;
  int64_t points;
  int64_t first_channel;
  int64_t channels;
  // The taps of point i are those from start[i] up to start[i + 1].
  int start[kTilePoints + 1];
  Tap taps[kTapCapacity];
};

// Writes the taps of one point that are not in the zero padding, and returns their number.
int list_taps(const Problem& problem, int64_t image, int64_t point, Tap* taps) {
  const int per_axis = taps_per_axis(problem.attributes.mode);
  const int64_t at = image * problem.grid_batch_stride + problem.grid_points.offset(point);
  int count = 1;
  taps[0] = {0, 1.0};
  for (int axis = 0; axis < problem.rank; ++axis) {
    const auto coordinate = load_float<double>(problem.grid_scalar, problem.grid,
                                               at + axis * problem.grid_coordinate_stride);
    const auto along = axis_taps(per_axis, coordinate, problem.extent[axis], problem.attributes);
    Tap inside[kMaxTaps];
    int kept = 0;
    for (int k = 0; k < per_axis; ++k) {
      if (along.pixel[k] == kOutside) continue;
      inside[kept++] = {along.pixel[k] * problem.x_stride[axis], along.weight[k]};
    }
    // Backwards, so that the list so far is overwritten last.
    for (int k = kept - 1; k >= 0; --k) {
      for (int i = 0; i < count; ++i) {
        taps[k * count + i] = {taps[i].offset + inside[k].offset,
                               taps[i].weight * inside[k].weight};
      }
    }
    count *= kept;
  }
  return count;
}

template <typename T>
T interpolate(const T* x, const Tap* begin, const Tap* end) {
  // A sum of up to 4096 terms needs spare bits, which double lacks for the 64-bit types.
  using Sum = std::conditional_t<sizeof(T) == 8, long double, double>;
  Sum sum = 0;
  for (const Tap* tap = begin; tap != end; ++tap) sum += tap->weight * widen<Sum>(x[tap->offset]);
  return narrow<T>(sum);
}

template <typename T>
T copy_nearest(const T* x, const Tap* begin, const Tap* end) {
  return begin == end ? T{} : x[begin->offset];
}

template <typename T, auto kSample>
void apply_taps(const Problem& problem, const Tile& tile) {
  // Copies, because a store of bytes could alias the originals and force them to be reloaded.
  const int64_t points = tile.points;
  const int64_t channels = tile.channels;
  const int64_t x_channel = problem.x_channel_stride;
  const int64_t output_channel = problem.output_channel_stride;
  const int64_t output_point = problem.output_point_stride;

  for (int component = 0; component < problem.components; ++component) {
    const T* x = static_cast<const T*>(problem.x) + tile.image * problem.x_batch_stride +
                 tile.first_channel * x_channel + component;
    T* output = static_cast<T*>(problem.output) + tile.image * problem.output_batch_stride +
                tile.first_channel * output_channel + tile.first_point * output_point + component;
    const auto write = [&](int64_t channel, int64_t point) {
      output[channel * output_channel + point * output_point] =
          kSample(x + channel * x_channel, tile.taps + tile.start[point],
                  tile.taps + tile.start[point + 1]);
    };
    // In the order of the output's memory.
    if (problem.attributes.layout == Layout::kNchw) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        for (int64_t point = 0; point < points; ++point) write(channel, point);
      }
    } else {
      for (int64_t point = 0; point < points; ++point) {
        for (int64_t channel = 0; channel < channels; ++channel) write(channel, point);
      }
    }
  }
}

}  // namespace

void sample_general(const Problem& problem, int threads) {
  const auto apply = visit_scalar(problem.scalar, [&]<typename T>(T) {
    return problem.attributes.mode == Mode::kNearest ? &apply_taps<T, copy_nearest<T>>
                                                     : &apply_taps<T, interpolate<T>>;
  });
  const int64_t tile_points =
      std::min<int64_t>(kTilePoints, kTapCapacity / taps_per_point(problem));
  const int64_t point_tiles = divide_up(problem.points, tile_points);
  const int64_t channel_tiles = divide_up(problem.channels, kTileChannels);

  parallel_for(problem.batch * channel_tiles * point_tiles, threads, [&](int64_t task, int) {
    Tile tile;
    tile.image = task / point_tiles / channel_tiles;
    tile.first_channel = task / point_tiles % channel_tiles * kTileChannels;
    tile.channels = std::min(kTileChannels, problem.channels - tile.first_channel);
    tile.first_point = task % point_tiles * tile_points;
    tile.points = std::min(tile_points, problem.points - tile.first_point);
    tile.start[0] = 0;
    for (int64_t i = 0; i < tile.points; ++i) {
      tile.start[i + 1] = tile.start[i] + list_taps(problem, tile.image, tile.first_point + i,
                                                    tile.taps + tile.start[i]);
    }
    apply(problem, tile);
  });
}

}  // namespace tensorvet::reference
