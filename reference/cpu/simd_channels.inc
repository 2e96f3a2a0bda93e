// Channels-last sampling with many channels: a vector is consecutive channels of one tap, read
// straight from x. simd.cpp includes this once for each target.

HWY_BEFORE_NAMESPACE();
namespace tensorvet::reference::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline void sample_channels(const Problem& problem, int64_t image, int64_t begin, int64_t end) {
  const hn::ScalableTag<float> d;
  const int64_t lanes = hn::Lanes(d);
  const int64_t channels = problem.channels;
  const bool nearest = problem.attributes.mode == Mode::kNearest;
  const float* x = static_cast<const float*>(problem.x) + image * problem.x_batch_stride;
  float* output = static_cast<float*>(problem.output) + image * problem.output_batch_stride;

  for (int64_t point = begin; point < end; ++point) {
    Tap<float> taps[kMaxTaps * kMaxTaps * kMaxTaps];
    const int count = list_taps(problem, image, point, taps);
    for (int64_t next = 0; next < channels; next += lanes) {
      // The last vector overlaps the one before, and so ends at the last channel.
      const int64_t channel = std::min(next, channels - lanes);
      auto sum = hn::Zero(d);
      for (int i = 0; i < count; ++i) {
        const auto pixel = hn::LoadU(d, x + taps[i].offset + channel);
        sum = nearest ? pixel : hn::MulAdd(hn::Set(d, taps[i].weight), pixel, sum);
      }
      hn::StoreU(sum, d, output + point * channels + channel);
    }
  }
}

}  // namespace tensorvet::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
