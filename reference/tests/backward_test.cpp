// The backward kernels of both references, through the typed functions.
#include <gtest/gtest.h>
#include <tensorvet/reference/cuda.hpp>

#include <random>

#include "common/scalar.hpp"
#include "tests/tensors.hpp"

namespace tensorvet::reference {
namespace {

/// Inputs with several blocks of points and tiles of channels, each with a tail.
struct Training {
  explicit Training(int i)
      : attributes{static_cast<Mode>(i % 3), static_cast<Padding>(i / 3 % 3), i % 2 == 1,
                   i / 9 % 2 == 0 ? Layout::kNchw : Layout::kNhwc} {
    constexpr int64_t kChannels[] = {1, 3, 4, 19, 37};
    const int64_t batch = 1 + i / 2 % 2;
    using Shape = std::vector<int64_t>;
    Shape pixels = i < 18 ? Shape{batch, 9, 35} : Shape{batch, 2, 3, 17};
    pixels.insert(attributes.layout == Layout::kNchw ? pixels.begin() + 1 : pixels.end(),
                  kChannels[i % 5]);
    x = drawn(pixels, 1);
    grid = drawn(i < 18 ? Shape{batch, 7, 35, 2} : Shape{batch, 2, 3, 19, 3}, 1.5f);
    EXPECT_TRUE(grid_sample_shape(x, grid, attributes, pixels).ok());
    upstream = drawn(pixels, 1);
  }

  /// Odd multiples of 2^-12: exact in float and double, and on no kink.
  Tensor<> drawn(const std::vector<int64_t>& shape, float scale) {
    Tensor<> tensor = filled(shape, 0.0f);
    for (float& value : tensor.data) {
      value = (2 * static_cast<int>(random() % 4096) - 4095) * scale / 4096;
    }
    return tensor;
  }

  /// grad_x, and then grad_grid.
  template <class Kernel, class... Last>
  std::vector<float> gradients(Kernel kernel, Last... last) const {
    Tensor<> by_x = filled(x.shape, 12345.0f);
    const Tensor<> by_grid = filled(grid.shape, 12345.0f);
    EXPECT_EQ(kernel(x, grid, upstream, attributes, by_x, by_grid, last...).message, "");
    by_x.data.insert(by_x.data.end(), by_grid.data.begin(), by_grid.data.end());
    return by_x.data;
  }
  std::vector<float> on_cpu(CpuOptions options) const {
    return gradients(grid_sample_backward, options);
  }
  std::vector<float> on_cuda(cuda::LaunchOptions options) const {
    return gradients(cuda::grid_sample_backward, nullptr, options);
  }

  std::mt19937 random{1};
  GridSampleAttributes attributes;
  Tensor<> x, grid, upstream;
};

TEST(Backward, EveryPathAgreesWithTheGeneralOne) {
  for (int i = 0; i < 36; ++i) {
    const Training call(i);
    const std::vector<float> expected = call.on_cpu({1, 0, "none"});
    std::vector<std::vector<float>> results = {call.on_cuda({}), call.on_cuda({1, true})};
    for (const std::string_view simd : simd_targets()) results.push_back(call.on_cpu({1, 0, simd}));
    for (const std::vector<float>& actual : results) {
      for (size_t k = 0; k < expected.size(); ++k) {
        ASSERT_NEAR(actual[k], expected[k], 2e-4)
            << "path " << &actual - results.data() << ", case " << i << ", at " << k;
      }
    }
  }
}

TEST(Backward, DoesNotDependOnTheThreadCount) {
  for (int i = 0; i < 36; ++i) {
    const Training call(i);
    for (const std::string_view simd : {"none", ""}) {
      const std::vector<float> alone = call.on_cpu({1, 0, simd});
      for (const int threads : {2, 5}) ASSERT_EQ(call.on_cpu({threads, 0, simd}), alone) << i;
    }
  }
}

TEST(Backward, SumsSixteenBitTypesInFloat32) {
  const auto of = [](const std::vector<int64_t>& shape, double value) {
    const std::vector<uint16_t> bits(product(shape), narrow<Bfloat16>(value).bits);
    return Tensor<uint16_t>{.shape = shape, .data = bits, .dtype = {kDLBfloat, 16, 1}};
  };
  const auto x = of({1, 1, 1}, 1), grid = of({1, 1024, 1}, 0), ones = of({1, 1, 1024}, 1);
  const auto on_cpu = of(x.shape, 7), on_cuda = of(x.shape, 7), by_grid = of(grid.shape, 7);
  ASSERT_TRUE(grid_sample_backward(x, grid, ones, {}, on_cpu, by_grid).ok());
  ASSERT_TRUE(cuda::grid_sample_backward(x, grid, ones, {}, on_cuda, by_grid, nullptr).ok());
  EXPECT_EQ(on_cpu.data, of(x.shape, 1024).data);
  EXPECT_EQ(on_cuda.data, on_cpu.data);
}

TEST(Backward, RefusesAlikeOnCpuAndCuda) {
  const Tensor<> x = filled({1, 2, 2, 2}, 0.0f);
  const Tensor<> grid = filled({1, 1, 3, 2}, 0.0f);
  const Tensor<> upstream = filled({1, 2, 1, 3}, 0.0f);
  const Tensor<> small = filled({1, 2, 1, 2}, 0.0f);
  const Tensor<> empty{{1, 2, 0, 2}};
  const auto wide = filled({1, 2, 1, 3}, 0.0);
  const auto expect = [&](TensorvetErrorClass error_class, const DLTensor& pixels,
                          const DLTensor& given, const DLTensor& by_x, const DLTensor& by_grid) {
    const Status status = grid_sample_backward(pixels, grid, given, {}, by_x, by_grid);
    EXPECT_EQ(status.error_class, error_class) << status.message;
    EXPECT_TRUE(cuda::grid_sample_backward(pixels, grid, given, {}, by_x, by_grid, nullptr) ==
                status);
  };
  expect(TENSORVET_ERROR_SHAPE, x, small, x, grid);
  expect(TENSORVET_ERROR_DTYPE, x, wide, x, grid);
  expect(TENSORVET_ERROR_EMPTY_INPUT, empty, upstream, empty, grid);
  expect(TENSORVET_ERROR_SHAPE, x, upstream, small, grid);
  expect(TENSORVET_ERROR_SHAPE, x, upstream, x, small);
}

}  // namespace
}  // namespace tensorvet::reference
