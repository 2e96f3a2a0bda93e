// grid_sample: blends the taps of every point, and writes the output.
#include "operations.hpp"
#include "taps.hpp"

namespace mutants {
namespace {

template <class T>
class Sampler {
 public:
  Sampler(const Request& request, char* output)
      : request_(request),
        x_(request.x),
        component_(component_of(x_.dtype)),
        output_(output),
        point_shape_(request.grid.shape.begin() + 1, request.grid.shape.end() - 1),
        point_strides_(request.grid.strides.begin() + 1, request.grid.strides.end() - 1),
        points_(product(point_shape_)),
        end_(x_.shape[0] * x_.shape[1] * points_),
        axes_(request.spatial_rank()) {}

  void run() {
    const int64_t batches = std::min(x_.shape[0], planted("batch-in-uint16") ? 65535 : INT64_MAX);
    const bool whole_groups = planted("point-tail-unwritten") && points_ > 8;
    const int64_t points = whole_groups ? points_ - points_ % 8 : points_;
    const int64_t count = end_;
    if (planted("block-count-in-float")) {
      end_ = 256 * static_cast<int64_t>(std::ceil(static_cast<float>(count) / 256));
    }
    for (int64_t batch = 0; batch < batches; ++batch) {
      for (int64_t point = 0; point < points; ++point) sample_point(batch, point);
    }
    if (planted("tail-stores-whole-vector") && is(x_.dtype, kDLFloat, 32) && count > 16) {
      std::memset(output_ + count * 4, 0, (-count & 3) * 4);
    }
  }

 private:
  // The grid lists the innermost axis first.
  char* coordinate_at(int64_t batch, int64_t point, int axis) const {
    const View& grid = request_.grid;
    if (planted("coordinates-outermost-first")) axis = request_.spatial_rank() - 1 - axis;
    return grid.at(batch * grid.strides[0] + offset_of(point, point_shape_, point_strides_) +
                   (request_.spatial_rank() - 1 - axis) * grid.strides.back());
  }

  Wide coordinate(int64_t batch, int64_t point, int axis) const {
    const DLDataType dtype = request_.grid.dtype;
    char* address = coordinate_at(batch, point, axis);
    const Wide g = load(address, dtype);
    if (planted("nan-spoils-next-point") && point % 2 == 1) {
      const Wide other = load(coordinate_at(batch, point - 1, axis), dtype);
      if (std::isnan(other)) return other;
    }
    if (planted("grid-clamped-in-place") && is(dtype, kDLFloat, 32) && std::abs(g) > 1 &&
        request_.mode == Mode::kLinear && request_.padding == Padding::kBorder) {
      store(address, dtype, std::copysign(Wide(1), g));
    }
    if (planted("coordinates-through-bfloat16") && is(x_.dtype, kDLFloat, 64) &&
        std::abs(g) < 1e30) {
      return Wide(BFloat16(g));
    }
    const bool narrows = planted("coordinates-through-float32") && std::abs(g) < 1e30;
    return narrows ? static_cast<float>(g) : g;
  }

  void sample_point(int64_t batch, int64_t point) {
    bool finite = true;
    bool reaches_image = true;
    for (int axis = 0; axis < request_.spatial_rank(); ++axis) {
      const Taps<T>& found = axes_[axis] =
          Axis<T>(request_, axis).taps(coordinate(batch, point, axis));
      finite &= found.count > 0;
      reaches_image &=
          std::any_of(found.taps.begin(), found.taps.end(), [](auto& tap) { return tap.inside; });
    }
    if (planted("outside-left-unwritten") && finite && !reaches_image) return;
    if (planted("volumes-give-zeros") && request_.spatial_rank() > 2) {
      finite = true;
      reaches_image = false;
    }

    const int64_t channels = x_.shape[1];
    const bool repeats =
        planted("channel-tail-repeated") && request_.channels_last && channels > 16;
    for (int64_t channel = 0; channel < channels; ++channel) {
      int64_t index = request_.channels_last ? (batch * points_ + point) * channels + channel
                                             : (batch * channels + channel) * points_ + point;
      if (index >= end_) continue;
      if (planted("output-index-in-int32")) index = static_cast<int32_t>(index);
      const int64_t source =
          repeats && channel >= channels - channels % 16 ? channel % 16 : channel;
      plane_ = batch * x_.strides[0] + source * x_.strides[1];
      char* target = output_ + index * x_.element_size();
      if (finite && reaches_image) {
        write_element(target);
      } else {
        write_constant(target, finite || variant("strict") ? 0 : NAN);
      }
    }
  }

  void write_constant(char* target, Wide value) const {
    for (int64_t byte = 0; byte < x_.element_size(); byte += component_.bits / 8) {
      store(target + byte, component_, value);
    }
  }

  void write_element(char* target) {
    if (request_.mode == Mode::kNearest && !variant("float32")) {
      int64_t offset = 0;
      for (int axis = 0; axis < request_.spatial_rank(); ++axis) {
        offset += axes_[axis].taps[0].index * x_.strides[2 + axis];
      }
      std::memcpy(target, address(offset), x_.element_size());
      return;
    }
    for (byte_ = 0; byte_ < x_.element_size(); byte_ += component_.bits / 8) {
      lowest_ = HUGE_VALL;
      highest_ = -HUGE_VALL;
      Wide value = Wide(variant("weight-products") ? flat_sum(0, 0, T(1), T(0)) : blend(0, 0));
      if (planted("cubic-overshoot-clamped") && request_.mode == Mode::kCubic) {
        value = std::max(std::min(value, highest_), lowest_);
      }
      if (planted("results-through-float16") && request_.mode == Mode::kCubic &&
          is(x_.dtype, kDLFloat, 32)) {
        value = Wide(Float16(value));
      }
      if (planted("imaginary-part-conjugated") && byte_ > 0) value = -value;
      if (component_.code <= kDLUInt) {
        if (variant("integers-rounded")) value = std::rint(value);
        if (planted("integers-floored")) value = std::floor(value);
      }
      store(target + byte_, component_, value);
    }
  }

  const char* address(int64_t offset) const {
    if (planted("plane-offset-in-int16") && is_narrow(x_.dtype))
      offset = static_cast<int16_t>(offset);
    offset += plane_;
    return x_.at(planted("x-offset-in-int32") ? static_cast<int32_t>(offset) : offset);
  }

  T noted(Wide pixel) {
    lowest_ = std::min(lowest_, pixel);
    highest_ = std::max(highest_, pixel);
    return T(pixel);
  }

  T pixel(int64_t offset) {
    const bool as_signed = planted("uint8-read-as-signed") && is(component_, kDLUInt, 8);
    return noted(load(address(offset) + byte_, as_signed ? DLDataType{kDLInt, 8, 1} : component_));
  }

  // Interpolates along `axis` between the results of the axes inside it.
  T blend(int axis, int64_t offset) {
    if (axis == request_.spatial_rank()) return pixel(offset);
    const auto& [count, taps] = axes_[axis];
    std::array<T, 4> inner{};
    for (int i = 0; i < count; ++i) {
      inner[i] = taps[i].inside ? blend(axis + 1, offset + taps[i].index * x_.strides[2 + axis])
                                : noted(0);
    }
    if (variant("lerp") && count == 2) {
      return multiply_add(taps[1].weight, inner[1] - inner[0], inner[0]);
    }
    T sum(0);
    for (int i = 0; i < count; ++i) sum = multiply_add(taps[i].weight, inner[i], sum);
    return sum;
  }

  T flat_sum(int axis, int64_t offset, T weight, T sum) {
    if (axis == request_.spatial_rank()) return multiply_add(weight, pixel(offset), sum);
    for (const Tap<T>& tap : axes_[axis].taps) {
      if (!tap.inside) continue;
      sum = flat_sum(axis + 1, offset + tap.index * x_.strides[2 + axis], weight * tap.weight, sum);
    }
    return sum;
  }

  const Request& request_;
  const View& x_;
  const DLDataType component_;
  char* const output_;
  const Extents point_shape_;
  const Extents point_strides_;
  const int64_t points_;
  int64_t end_;  // no output is written from this index on

  // The element at hand: its taps, its plane of x, its component, and the range of its pixels.
  std::vector<Taps<T>> axes_;
  int64_t plane_ = 0;
  int64_t byte_ = 0;
  Wide lowest_ = 0;
  Wide highest_ = 0;
};

}  // namespace

void grid_sample(const TensorvetCall& call) {
  const Request request = validated(call);
  Extents shape(request.grid.shape.begin(), request.grid.shape.end() - 1);
  shape[0] = request.x.shape[0];
  shape.insert(request.channels_last ? shape.end() : shape.begin() + 1, request.x.shape[1]);
  char* output = allocate(call, request.x.dtype, shape.size(), shape.data());
  if (planted("output-allocated-twice") && shape[0] > 1) {
    output = allocate(call, request.x.dtype, shape.size(), shape.data());
  }
  if (!has_zero(shape)) run_in_chosen_type<Sampler>(request, output);
}

}  // namespace mutants
