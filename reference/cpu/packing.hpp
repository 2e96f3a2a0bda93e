// Laying out and filling a PackedImage, for the tuned paths of both directions.
#pragma once

#include <memory>
#include <optional>

#include "cpu/simd.hpp"

namespace tensorvet::reference {

inline constexpr int64_t kTaskPoints = 512;
// 256 MiB of scratch memory in all, which also keeps offsets into it within 32 bits.
inline constexpr int64_t kMaxPackedPixels = int64_t{1} << 24;

class Packing {
 public:
  // A pixel takes `depth` floats. It borrows the problem.
  Packing(const Problem& problem, int64_t depth);

  // Whether the image is small enough, and has enough points, for the backward pass to gain by a
  // copy.
  bool pays() const;
  // How many images may be packed at once, with so many threads.
  int64_t buffers_for(int threads) const {
    return pixels_ * threads <= kMaxPackedPixels ? threads : 1;
  }
  // False if there is no memory.
  bool allocate(int64_t buffers);

  // The groups of four channels in one image of the batch.
  int64_t quads() const { return divide_up<int64_t>(problem_.channels, kQuad); }
  int32_t rows() const { return static_cast<int32_t>(used() / layout_.stride[1]); }
  // The floats that the pixels of one buffer take.
  int64_t used() const { return pixels_ * layout_.stride[0]; }
  // `index` counts the quads of all images.
  PackedImage image(int64_t index, int buffer) const;
  // Copies x, with a team of threads.
  void fill(const PackedImage& packed, const SimdKernels& kernels, int team) const;
  // For a row of the padded image: the offset that it has under these strides, or nothing if it
  // lies in the zero padding.
  std::optional<int64_t> row_offset(int32_t row, const int64_t* strides) const;

 private:
  const Problem& problem_;
  PackedImage layout_{};
  // 0 if there are too many.
  int64_t pixels_ = 1;
  int64_t buffer_floats_ = 0;
  std::unique_ptr<std::byte[]> memory_;
};

}  // namespace tensorvet::reference
