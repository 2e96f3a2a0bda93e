#include "cpu/packing.hpp"

#include <algorithm>
#include <new>

#include "cpu/parallel.hpp"

namespace tensorvet::reference {

Packing::Packing(const Problem& problem, int64_t depth) : problem_(problem) {
  layout_.halo = taps_per_axis(problem.attributes.mode);
  for (int axis = 0; axis < problem.rank; ++axis) {
    layout_.stride[axis] = static_cast<int32_t>(pixels_ * depth);
    pixels_ *= problem.extent[axis] + 2 * layout_.halo;
    if (pixels_ > kMaxPackedPixels) pixels_ = 0;
  }
  const int64_t width = problem.extent[0];
  for (int k = 0; k < 2 * layout_.halo; ++k) {
    const int64_t index = (k < layout_.halo ? k : width + k) - layout_.halo;
    layout_.halo_source[k] = padded_pixel(index, width, problem.attributes);
  }
}

bool Packing::pays() const {
  // A few points do not pay for the copy of a large image, nor for those of very many small ones.
  constexpr int64_t kCheapPixels = 4096;
  constexpr int64_t kCheapImages = 64;
  const bool few = problem_.batch * quads() <= kCheapImages;
  const int64_t unpaid = few ? pixels_ - kCheapPixels : pixels_ + 8 * kQuad;
  return pixels_ != 0 && problem_.points >= unpaid / (8 + 2 * taps_per_point(problem_));
}

bool Packing::allocate(int64_t buffers) {
  constexpr int64_t kLineFloats = 16;
  buffer_floats_ = divide_up(used() + kQuad, kLineFloats) * kLineFloats;
  size_t space = (buffer_floats_ * buffers + kLineFloats) * sizeof(float);
  memory_.reset(new (std::nothrow) std::byte[space]);
  if (memory_ == nullptr) return false;
  void* scratch = memory_.get();
  std::align(kLineFloats * sizeof(float), space - kLineFloats * sizeof(float), scratch, space);
  layout_.data = static_cast<float*>(scratch);
  return true;
}

PackedImage Packing::image(int64_t index, int buffer) const {
  PackedImage packed = layout_;
  packed.data += buffer * buffer_floats_;
  packed.image = index / quads();
  packed.first_channel = index % quads() * kQuad;
  packed.channels = std::min<int64_t>(kQuad, problem_.channels - packed.first_channel);
  return packed;
}

std::optional<int64_t> Packing::row_offset(int32_t row, const int64_t* strides) const {
  int64_t offset = 0;
  for (int axis = 1; axis < problem_.rank; ++axis) {
    const auto extent = static_cast<int32_t>(problem_.extent[axis]);
    const int32_t padded = extent + 2 * layout_.halo;
    const int32_t pixel = padded_pixel(row % padded - layout_.halo, extent, problem_.attributes);
    if (pixel == kOutside) return std::nullopt;
    offset += pixel * strides[axis];
    row /= padded;
  }
  return offset;
}

void Packing::fill(const PackedImage& packed, const SimdKernels& kernels, int team) const {
  // The load of a pixel with fewer than four channels runs past it.
  std::fill_n(packed.data + used(), kQuad, 0.0f);
  const int64_t source =
      packed.image * problem_.x_batch_stride + packed.first_channel * problem_.x_channel_stride;
  parallel_for(rows(), team, [&](int64_t row, int) {
    float* destination = packed.data + row * packed.stride[1];
    if (const auto offset = row_offset(static_cast<int32_t>(row), problem_.x_stride)) {
      kernels.pack_row(problem_, packed, source + *offset, destination);
    } else {
      std::fill_n(destination, packed.stride[1], 0.0f);
    }
  });
}

}  // namespace tensorvet::reference
