// grid_sample_backward: adds each tap's term to grad_x, and each channel's slope to grad_grid.
#include <map>

#include "operations.hpp"
#include "taps.hpp"

namespace mutants {
namespace {

// Like Request::x, these two have their axes in the order N, C, D1..Dr.
struct Gradients {
  View upstream;
  View grad_x;
  char* grad_grid;
};

View channels_first(View view, bool channels_last) {
  for (Extents* axes : {&view.shape, &view.strides}) {
    if (channels_last && view.rank() > 2)
      std::rotate(axes->begin() + 1, axes->end() - 1, axes->end());
  }
  return view;
}

template <class T>
class Backward {
 public:
  Backward(const Request& request, const Gradients& gradients)
      : request_(request),
        x_(request.x),
        gradients_(gradients),
        rank_(request.spatial_rank()),
        point_shape_(request.grid.shape.begin() + 1, request.grid.shape.end() - 1),
        points_(product(point_shape_)),
        axes_(rank_),
        chosen_(rank_) {}

  void run() {
    const int64_t batches =
        std::min(x_.shape[0], planted("backward-batch-in-uint16") ? 65535 : INT64_MAX);
    for (batch_ = 0; batch_ < batches; ++batch_) {
      for (int64_t i = 0; i < points_; ++i) {
        point_ = variant("points-backwards") ? points_ - 1 - i : i;
        if (point_ % 8 == 0) group_.clear();
        visit_point();
      }
    }
    const View& grad_x = gradients_.grad_x;
    for (const auto& [offset, sum] : sums_) store(grad_x.at(offset), grad_x.dtype, Wide(sum));
  }

 private:
  int64_t offset_in(const View& view, int first_axis) const {
    const auto strides = view.strides.begin() + first_axis;
    return batch_ * view.strides[0] + offset_of(point_, point_shape_, {strides, strides + rank_});
  }

  void visit_point() {
    const View& grid = request_.grid;
    const int64_t first = offset_in(grid, 1);
    bool finite = true;
    for (int axis = 0; axis < rank_; ++axis) {
      const Wide g = load(grid.at(first + (rank_ - 1 - axis) * grid.strides.back()), grid.dtype);
      axes_[axis] = Axis<T>(request_, axis).taps(g);
      finite &= axes_[axis].count > 0;
    }
    if (planted("backward-nan-spoils-first-entry") && !finite) sums_[0] = T(NAN);

    slopes_.assign(rank_, T(0));
    bool all_zero = true;
    const View& upstream = gradients_.upstream;
    const int64_t at = offset_in(upstream, 2);
    for (channel_ = 0; channel_ < x_.shape[1] && finite; ++channel_) {
      if (planted("backward-last-channel-only")) slopes_.assign(rank_, T(0));
      factor_ = T(load(upstream.at(at + channel_ * upstream.strides[1]), upstream.dtype));
      all_zero &= Wide(factor_) == 0;
      visit_taps(0);
    }
    if (planted("backward-skips-zero-gradients") && finite && all_zero) return;
    if (planted("backward-nearest-unwritten") && request_.mode == Mode::kNearest) return;
    for (int axis = 0; axis < rank_; ++axis) {
      const int listed = planted("backward-components-swapped") ? axis : rank_ - 1 - axis;
      const int64_t index = (batch_ * points_ + point_) * rank_ + listed;
      const T slope = variant("scale-first") ? slopes_[axis] : slopes_[axis] * scale(axis);
      store(gradients_.grad_grid + index * grid.element_size(), grid.dtype, Wide(slope));
    }
  }

  T scale(int axis) const {
    if (planted("backward-unscaled")) return T(1);
    if (planted("backward-scales-swapped")) axis = rank_ - 1 - axis;
    const bool aligned = request_.align && !planted("backward-scale-ignores-alignment");
    return T(Wide(x_.shape[2 + axis] - aligned)) / T(2);
  }

  void visit_taps(int axis) {
    if (axis == rank_) {
      const bool inside = std::ranges::all_of(chosen_, &Tap<T>::inside);
      if (inside) scatter();
      if (request_.mode == Mode::kNearest) return;
      if (inside || planted("backward-slopes-ignore-zeros")) gather();
      return;
    }
    for (int i = 0; i < axes_[axis].count; ++i) {
      chosen_[axis] = axes_[axis].taps[i];
      visit_taps(axis + 1);
    }
  }

  void scatter() {
    const bool in_tail = points_ > 8 && point_ >= points_ - points_ % 8;
    if (planted("backward-point-tail-dropped") && in_tail) return;
    const Extents& strides =
        planted("backward-takes-strides-of-x") ? x_.strides : gradients_.grad_x.strides;
    int64_t offset = 0;
    T term = variant("weight-products") ? T(1) : factor_;
    for (int axis = 0; axis < rank_; ++axis) {
      offset += chosen_[axis].index * strides[2 + axis];
      term = term * chosen_[axis].weight;
    }
    if (variant("weight-products")) term = term * factor_;
    if (planted("backward-offset-in-int16") && is_narrow(x_.dtype))
      offset = static_cast<int16_t>(offset);
    offset += channel_ * strides[1] +
              (planted("backward-batch-offset-dropped") ? 0 : batch_ * strides[0]);

    T& sum = sums_[offset];
    // The lanes of one vector all read a pixel before any of them writes it.
    if (planted("backward-lanes-collide") && points_ >= 8) {
      const auto [seen, fresh] = group_.try_emplace(offset, point_, sum);
      if (!fresh && seen->second.first != point_) sum = seen->second.second;
    }
    sum = planted("backward-overwrites") ? term : sum + term;
    if (planted("backward-sums-in-float16") && is(x_.dtype, kDLFloat, 32))
      sum = T(Wide(Float16(Wide(sum))));
  }

  void gather() {
    const int64_t channels = x_.shape[1];
    if (planted("backward-channel-tail-dropped") && channels > 16 &&
        channel_ >= channels - channels % 16)
      return;
    int64_t offset = batch_ * x_.strides[0] + channel_ * x_.strides[1];
    for (int axis = 0; axis < rank_; ++axis) {
      const Tap<T>& tap = chosen_[axis];
      const int64_t index =
          tap.inside ? tap.index : std::clamp<int64_t>(tap.index, 0, x_.shape[2 + axis] - 1);
      offset += index * x_.strides[2 + axis];
    }
    const T pixel(load(x_.at(offset), x_.dtype));
    for (int along = 0; along < rank_; ++along) {
      T term = variant("scale-first") ? pixel * scale(along) : pixel;
      for (int axis = 0; axis < rank_; ++axis) {
        if (planted("backward-depth-weight-missing") && rank_ == 3 && along == 2 && axis == 0)
          continue;
        term = term * (axis == along ? chosen_[axis].slope : chosen_[axis].weight);
      }
      slopes_[along] = multiply_add(term, factor_, slopes_[along]);
    }
  }

  const Request& request_;
  const View& x_;
  const Gradients& gradients_;
  const int rank_;
  const Extents point_shape_;
  const int64_t points_;
  // By their offsets in grad_x.
  std::map<int64_t, T> sums_;
  // For each pixel that a group of 8 points has reached: the first to do so, and the sum before.
  std::map<int64_t, std::pair<int64_t, T>> group_;

  // The tap at hand, and all that leads to it.
  int64_t batch_ = 0;
  int64_t point_ = 0;
  int64_t channel_ = 0;
  T factor_{};
  std::vector<Taps<T>> axes_;
  std::vector<Tap<T>> chosen_;
  std::vector<T> slopes_;
};

View checked_upstream(const TensorvetCall& call, const Request& request) {
  View given(call.inputs[2]);
  if (planted("backward-upstream-strides-ignored")) given.strides = dense_strides(given.shape);
  if (planted("backward-upstream-offset-dropped")) given.first -= call.inputs[2].byte_offset;
  View upstream = channels_first(given, request.channels_last);
  Extents shape(request.grid.shape.begin(), request.grid.shape.end() - 1);
  shape.insert(shape.begin() + 1, request.x.shape[1]);
  const bool unchecked =
      planted("backward-upstream-unchecked") && upstream.rank() == request.x.rank();
  if (upstream.shape != shape && !unchecked) {
    reject(TENSORVET_ERROR_SHAPE, "grad_output does not have the shape of the output");
  }
  if (planted("backward-broadcast-read-as-dense") && product(upstream.strides) == 0) {
    upstream.strides =
        channels_first({given.first, given.dtype, given.shape}, request.channels_last).strides;
  }
  return upstream;
}

}  // namespace

void grid_sample_backward(const TensorvetCall& call) {
  const Request request = validated(call);
  const View upstream = checked_upstream(call, request);
  const View x(call.inputs[0]);
  const View& grid = request.grid;
  View grad_x(allocate(call, x.dtype, x.shape.size(), x.shape.data()), x.dtype, x.shape);
  char* const grad_grid = allocate(call, grid.dtype, grid.shape.size(), grid.shape.data());
  const bool idle = has_zero(grid.shape) || request.x.shape[1] == 0;
  if (!planted("backward-not-zeroed") && !(planted("backward-returns-early") && idle)) {
    std::fill_n(grad_x.first, product(x.shape) * x.element_size(), 0);
  }
  if (idle || planted("backward-batch-in-uint16")) {
    std::fill_n(grad_grid, product(grid.shape) * grid.element_size(), 0);
  }
  if (idle) return;
  grad_x = channels_first(grad_x, request.channels_last);
  if (planted("backward-always-nchw")) grad_x.strides = dense_strides(grad_x.shape);
  run_in_chosen_type<Backward>(request, Gradients{upstream, grad_x, grad_grid});
}

}  // namespace mutants
