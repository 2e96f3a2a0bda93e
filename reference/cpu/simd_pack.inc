// Fills a PackedImage. simd.cpp includes this once for each target.

HWY_BEFORE_NAMESPACE();
namespace tensorvet::reference::HWY_NAMESPACE {

template <int kDepth>
HWY_INLINE void store_interleaved(const Vector* v, float* to) {
  const Floats d;
  if constexpr (kDepth == 1) hn::StoreU(v[0], d, to);
  if constexpr (kDepth == 2) hn::StoreInterleaved2(v[0], v[1], d, to);
  if constexpr (kDepth == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, to);
  if constexpr (kDepth == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, to);
}

template <int kDepth>
void pack_row(const Problem& problem, const PackedImage& packed, const float* source, float* row) {
  const Floats d;
  const int64_t width = problem.extent[0];
  const int64_t step = problem.x_stride[0];
  // A missing channel repeats the last one, and is never stored.
  const float* plane[kDepth];
  for (int c = 0; c < kDepth; ++c) {
    plane[c] = source + std::min(c, packed.channels - 1) * problem.x_channel_stride;
  }
  float* pixels = row + kDepth * packed.halo;
  int64_t i = 0;
  if (step == kDepth && packed.channels == kDepth &&
      (kDepth == 1 || problem.x_channel_stride == 1)) {
    std::copy_n(source, kDepth * width, pixels);
    i = width;
  }
  for (; step == 1 && i + kLanes <= width; i += kLanes) {
    Vector v[kDepth];
    for (int c = 0; c < kDepth; ++c) {
      prefetch_ahead(plane[c] + i, 4 * kPrefetchPoints);
      prefetch_ahead(pixels + kDepth * i + c * kLanes, kPrefetchPoints);
      v[c] = hn::LoadU(d, plane[c] + i);
    }
    store_interleaved<kDepth>(v, pixels + kDepth * i);
  }
  for (; i < width; ++i) {
    for (int c = 0; c < kDepth; ++c) pixels[kDepth * i + c] = plane[c][i * step];
  }
  for (int k = 0; k < 2 * packed.halo; ++k) {
    const int64_t from = packed.halo_source[k];
    float* to = row + kDepth * (k < packed.halo ? k : width + k);
    for (int c = 0; c < kDepth; ++c) to[c] = from == kOutside ? 0 : pixels[kDepth * from + c];
  }
}

inline void pack_row(const Problem& problem, const PackedImage& packed, const float* source,
                     float* row) {
  constexpr decltype(&pack_row<1>) kByDepth[] = {pack_row<1>, pack_row<2>, pack_row<3>,
                                                 pack_row<4>};
  kByDepth[packed.stride[0] - 1](problem, packed, source, row);
}

}  // namespace tensorvet::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
