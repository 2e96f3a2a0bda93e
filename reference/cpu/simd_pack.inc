// Fills a PackedImage. simd.cpp includes this once for each target.

HWY_BEFORE_NAMESPACE();
namespace tensorvet::reference::HWY_NAMESPACE {

template <typename T, int kDepth>
void pack_row(const Problem& problem, const PackedImage& packed, int64_t offset, float* row) {
  const T* source = static_cast<const T*>(problem.x) + offset;
  const Floats d;
  const int64_t width = problem.extent[0];
  const int64_t step = problem.x_stride[0];
  // A missing channel repeats the last one, and is never stored.
  const T* plane[kDepth];
  for (int c = 0; c < kDepth; ++c) {
    plane[c] = source + std::min(c, packed.channels - 1) * problem.x_channel_stride;
  }
  float* pixels = row + kDepth * packed.halo;
  const bool copies =
      step == kDepth && packed.channels == kDepth && (kDepth == 1 || problem.x_channel_stride == 1);
  const bool vectors = width >= kLanes && (copies || step == 1);
  for (int64_t next = 0; vectors && next < width; next += kLanes) {
    // The last vector overlaps the one before, and so ends at the last pixel.
    const int64_t i = std::min(next, width - kLanes);
    Vector v[kDepth];
    for (int c = 0; c < kDepth; ++c) {
      const T* from = copies ? source + kDepth * i + c * kLanes : plane[c] + i;
      prefetch_ahead(from, 4 * kPrefetchPoints);
      prefetch_ahead(pixels + kDepth * i + c * kLanes, kPrefetchPoints);
      v[c] = load_lanes(d, from);
    }
    if (copies) {
      for (int c = 0; c < kDepth; ++c) hn::StoreU(v[c], d, pixels + kDepth * i + c * kLanes);
    } else {
      store_interleaved<kDepth>(v, pixels + kDepth * i);
    }
  }
  for (int64_t i = 0; !vectors && i < width; ++i) {
    for (int c = 0; c < kDepth; ++c) pixels[kDepth * i + c] = widen<float>(plane[c][i * step]);
  }
  for (int k = 0; k < 2 * packed.halo; ++k) {
    const int64_t from = packed.halo_source[k];
    float* to = row + kDepth * (k < packed.halo ? k : width + k);
    for (int c = 0; c < kDepth; ++c) to[c] = from == kOutside ? 0 : pixels[kDepth * from + c];
  }
}

inline void pack_row(const Problem& problem, const PackedImage& packed, int64_t offset,
                     float* row) {
  // In the order of Scalar, then by depth.
  static constexpr decltype(&pack_row<float, 1>) kKernels[3][kQuad] = {
      {pack_row<Float16, 1>, pack_row<Float16, 2>, pack_row<Float16, 3>, pack_row<Float16, 4>},
      {pack_row<Bfloat16, 1>, pack_row<Bfloat16, 2>, pack_row<Bfloat16, 3>, pack_row<Bfloat16, 4>},
      {pack_row<float, 1>, pack_row<float, 2>, pack_row<float, 3>, pack_row<float, 4>}};
  kKernels[float_index(problem.scalar)][packed.stride[0] - 1](problem, packed, offset, row);
}

}  // namespace tensorvet::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
