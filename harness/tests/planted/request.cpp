// What grid_sample refuses, and how it reads its attributes and descriptors.
#include "request.hpp"

#include <cstdlib>
#include <utility>

#include "numbers.hpp"
#include "operations.hpp"
#include "switches.hpp"

namespace mutants {
namespace {

bool attribute_was_rejected = false;

[[noreturn]] void reject_attribute(const char* message) {
  attribute_was_rejected = true;
  reject(TENSORVET_ERROR_ATTRIBUTE, message);
}

std::string_view text_of(const TensorvetAttribute& given) {
  return given.text != nullptr ? given.text : "";
}

Mode named_mode(std::string_view name, int64_t opset) {
  const bool old_names = opset == 16 || planted("old-mode-names-accepted");
  if (name == "nearest") return Mode::kNearest;
  if (old_names && name == "bilinear") return Mode::kLinear;
  if (old_names && name == "bicubic") {
    return planted("bicubic-as-linear") ? Mode::kLinear : Mode::kCubic;
  }
  if (opset != 16 && name == "linear") return Mode::kLinear;
  if (opset != 16 && name == "cubic") return Mode::kCubic;
  if (planted("exits-on-unknown-mode")) std::exit(0);
  reject_attribute("this opset has no such mode");
}

Mode mode_of(const TensorvetCall& call, int64_t opset) {
  static Mode last_given = Mode::kLinear;
  const TensorvetAttribute* given = attribute(call, "mode");
  if (given == nullptr) return planted("omitted-mode-remembered") ? last_given : Mode::kLinear;
  return last_given = named_mode(text_of(*given), opset);
}

Padding padding_of(const TensorvetCall& call) {
  const TensorvetAttribute* given = attribute(call, "padding_mode");
  const std::string_view name = given != nullptr ? text_of(*given) : "zeros";
  if (name == "border") return Padding::kBorder;
  if (name == "reflection") return Padding::kReflection;
  if (name == "zeros" || planted("unknown-padding-as-zeros")) return Padding::kZeros;
  reject_attribute("there is no such padding_mode");
}

bool align_of(const TensorvetCall& call) {
  const TensorvetAttribute* given = attribute(call, "align_corners");
  if (given == nullptr) return planted("aligned-by-default");
  const bool unusual = given->integer != 0 && given->integer != 1;
  if (given->text != nullptr || (unusual && variant("strict"))) {
    reject_attribute("align_corners is neither 0 nor 1");
  }
  return given->integer != 0 && !planted("align-corners-ignored") &&
         !planted("backward-align-corners-ignored");
}

void check_shapes(const View& x, const View& grid, int64_t opset) {
  if (x.rank() != grid.rank()) reject(TENSORVET_ERROR_RANK, "x and the grid differ in rank");
  if (x.rank() < 3) reject(TENSORVET_ERROR_RANK, "x has no spatial axis");
  if (variant("strict") && opset == 16 && x.rank() != 4) {
    reject(TENSORVET_ERROR_RANK, "opset 16 has two spatial axes");
  }
  if (grid.shape.back() != x.rank() - 2) {
    reject(TENSORVET_ERROR_SHAPE, "the grid's last extent is not the number of spatial axes");
  }
  if (planted("larger-grid-batch-accepted") && grid.shape[0] > x.shape[0]) return;
  if (grid.shape[0] != x.shape[0]) {
    reject(planted("batch-error-as-rank") ? TENSORVET_ERROR_RANK : TENSORVET_ERROR_SHAPE,
           "x and the grid differ in batch size");
  }
}

void check_dtypes(DLDataType x, DLDataType grid, int64_t opset) {
  const bool integer = grid.code == kDLInt || grid.code == kDLUInt;
  const bool floating = grid.code == kDLFloat || grid.code == kDLBfloat;
  if (!floating && !(integer && planted("integer-grid-accepted"))) {
    reject(TENSORVET_ERROR_DTYPE, "the grid is not of a float type");
  }
  if (variant("strict") && opset < 22 && (x.code == kDLBfloat || grid.code == kDLBfloat)) {
    reject(TENSORVET_ERROR_DTYPE, "bfloat16 needs opset 22");
  }
}

void check_empty(const Request& request) {
  const Extents& x = request.x.shape;
  const bool no_points = has_zero({request.grid.shape.begin() + 1, request.grid.shape.end()});
  if (planted("empty-grid-refused") && no_points) {
    reject(TENSORVET_ERROR_UNSPECIFIED, "the grid is empty");
  }
  const bool no_output = x[0] == 0 || x[1] == 0 || no_points;
  if (planted("empty-axis-sampled") || (no_output && !variant("strict"))) return;
  const int first = planted("empty-check-assumes-nchw") && request.channels_last ? 3 : 2;
  if (has_zero({x.begin() + first, x.end()})) {
    reject(TENSORVET_ERROR_EMPTY_INPUT, "a spatial axis of x is empty");
  }
}

void misread_descriptors(const TensorvetCall& call, View& x, View& grid) {
  if (planted("grid-offset-dropped")) grid.first -= call.inputs[1].byte_offset;
  if (planted("x-offset-dropped")) x.first -= call.inputs[0].byte_offset;
  if (planted("grid-strides-ignored")) grid.strides = dense_strides(grid.shape);
  if (planted("shape-squeezed-in-place") && x.shape[0] > 1) call.inputs[0].shape[0] = 1;
  if (planted("coordinates-assumed-adjacent")) grid.strides.back() = 1;
  const Extents dense = dense_strides(x.shape);
  if (planted("unit-channel-means-dense") && x.shape[1] == 1 && x.strides[1] == 1)
    x.strides = dense;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (planted("broadcast-read-as-dense") && x.strides[axis] == 0) x.strides[axis] = dense[axis];
  }
}

Padding cached_padding(const Request& request) {
  static std::pair<Extents, Extents> last_shapes;
  static Padding padding = Padding::kZeros;
  const std::pair shapes(request.x.shape, request.grid.shape);
  if (std::exchange(last_shapes, shapes) != shapes) padding = request.padding;
  return padding;
}

}  // namespace

Request validated(const TensorvetCall& call) {
  Request request{View(call.inputs[0]), View(call.inputs[1])};
  const int64_t opset = attribute(call, "opset")->integer;
  const bool stale_error = std::exchange(attribute_was_rejected, false);
  request.channels_last = text_of(*attribute(call, "layout")) == "nhwc";
  request.mode = mode_of(call, opset);
  request.padding = padding_of(call);
  request.align = align_of(call) != planted("align-corners-inverted");
  if (planted("reflection-as-border") && request.mode == Mode::kNearest &&
      request.padding == Padding::kReflection) {
    request.padding = Padding::kBorder;
  }
  if (planted("shape-read-past-rank")) {
    [[maybe_unused]] const int64_t third = static_cast<volatile int64_t*>(call.inputs[0].shape)[2];
  }
  check_shapes(request.x, request.grid, opset);
  check_dtypes(request.x.dtype, request.grid.dtype, opset);
  if (planted("x-strides-ignored")) request.x.strides = dense_strides(request.x.shape);
  if (request.channels_last) {
    for (Extents* axes : {&request.x.shape, &request.x.strides}) {
      std::rotate(axes->begin() + 1, axes->end() - 1, axes->end());
    }
  }
  check_empty(request);
  if (planted("error-is-sticky") && stale_error) {
    reject(TENSORVET_ERROR_ATTRIBUTE, "an attribute is invalid");
  }
  misread_descriptors(call, request.x, request.grid);
  if (planted("plan-cached-by-shape")) request.padding = cached_padding(request);
  return request;
}

}  // namespace mutants
