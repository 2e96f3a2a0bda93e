// Every kernel of both references, through the typed functions. The conformance suite and the
// fuzzer judge them against the oracle; these add the sizes and strides that small cases lack.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>
#include <tensorvet/reference/cuda.hpp>

#include <cmath>
#include <filesystem>
#include <functional>
#include <random>

#include "cpu/paths.hpp"
#include "tests/tensors.hpp"

namespace tensorvet::reference {
namespace {

constexpr Mode kModes[] = {Mode::kLinear, Mode::kNearest, Mode::kCubic};
constexpr Padding kPaddings[] = {Padding::kZeros, Padding::kBorder, Padding::kReflection};

struct Path {
  std::string name;
  std::function<Status(const DLTensor&, const DLTensor&, const GridSampleAttributes&,
                       const DLTensor&)>
      run;
};

Path cpu_path(CpuOptions options) {
  return {"cpu " + std::string(options.simd) + " threads=" + std::to_string(options.threads) +
              " path=" + (options.path ? std::to_string(static_cast<int>(*options.path)) : "any"),
          [=](auto x, auto grid, auto attributes, auto output) {
            return grid_sample(x, grid, attributes, output, options);
          }};
}

Path cuda_path(const char* name, cuda::LaunchOptions options) {
  return {name, [=](auto x, auto grid, auto attributes, auto output) {
            return cuda::grid_sample(x, grid, attributes, output, nullptr, options);
          }};
}

std::vector<Path> all_paths() {
  std::vector<Path> paths = {
      cpu_path({2, 0, "none"}), cuda_path("cuda", {}),
      cuda_path("cuda 64-bit", {.max_blocks = 1, .force_64_bit_index = true}),
      cuda_path("cuda general", {2, false, true})};
  for (const std::string_view simd : simd_targets()) {
    paths.push_back(cpu_path({1, 0, simd}));
    for (const CpuPath path : {CpuPath::kDirect, CpuPath::kPacked, CpuPath::kChannels}) {
      paths.push_back(cpu_path({2, 0, simd, path}));
    }
  }
  return paths;
}

template <typename T = float>
std::vector<T> sample(const Path& path, const DLTensor& x, const DLTensor& grid,
                      const GridSampleAttributes& attributes) {
  std::vector<int64_t> shape;
  EXPECT_EQ(grid_sample_shape(x, grid, attributes, shape).message, "");
  Tensor<T> output = filled<T>(shape, narrow<T>(12345.0));
  output.dtype = x.dtype;
  EXPECT_EQ(path.run(x, grid, attributes, output).message, "");
  return output.data;
}

// Points along the middle row of a 2-D image.
Tensor<> row_grid(const std::vector<float>& coordinates) {
  Tensor<> grid{{1, 1, static_cast<int64_t>(coordinates.size()), 2}};
  for (const float coordinate : coordinates) grid.data.insert(grid.data.end(), {coordinate, 0});
  return grid;
}

void expect_everywhere(const DLTensor& x, const DLTensor& grid,
                       const GridSampleAttributes& attributes, const std::vector<float>& expected) {
  for (const Path& path : all_paths()) {
    EXPECT_EQ(sample(path, x, grid, attributes), expected) << path.name;
  }
}

TEST(Kernels, GiveKnownValues) {
  const Tensor<> x{{1, 1, 1, 4}, {32, 64, 128, 256}};
  const Tensor<> grid = row_grid({-1, -0.5f, 0, 1.5f});  // At -0.5, 0.5, 1.5 and 4.5 pixels.
  expect_everywhere(x, grid, {}, {16, 48, 96, 0});
  expect_everywhere(x, grid, {Mode::kLinear, Padding::kBorder}, {32, 48, 96, 256});
  expect_everywhere(x, grid, {Mode::kLinear, Padding::kReflection}, {32, 48, 96, 192});
  expect_everywhere(x, grid, {Mode::kNearest}, {32, 32, 128, 0});
  expect_everywhere(x, grid, {Mode::kCubic}, {13, 45, 87, -24});
}

TEST(Kernels, HugeCoordinatesReachThePaddingAndNoOtherPixel) {
  const Tensor<> grid = row_grid({-3e38f, -1e10f, 1e10f, 1e30f});
  for (const Mode mode : kModes) {
    expect_everywhere(filled({1, 1, 1, 3}, NAN), grid, {mode}, {0, 0, 0, 0});
    expect_everywhere(Tensor<>{{1, 1, 1, 3}, {1, NAN, 3}}, grid, {mode, Padding::kBorder},
                      {1, 1, 3, 3});
  }
}

TEST(Kernels, NonFiniteCoordinatesLeaveTheOtherPointsAlone) {
  const Tensor<> x = filled({1, 1, 1, 3}, 5.0f);
  for (const Path& path : all_paths()) {
    for (const Mode mode : kModes) {
      for (const Padding padding : kPaddings) {
        EXPECT_EQ(sample(path, x, row_grid({NAN, INFINITY, -INFINITY, 0}), {mode, padding})[3], 5)
            << path.name;
      }
    }
  }
}

TEST(Kernels, NearestCopiesIntegersThatNoDoubleHolds) {
  const Tensor<int64_t> x{{1, 1, 1, 2}, {INT64_MAX - 1, INT64_MIN + 1}};
  for (const Path& path : all_paths()) {
    EXPECT_EQ(sample<int64_t>(path, x, row_grid({-0.5f, 0.5f}), {Mode::kNearest}), x.data)
        << path.name;
  }
}

// Several blocks of points, tiles of channels and tasks for threads, each with a tail.
TEST(Kernels, AgreeWithTheGeneralPathOnLargerShapes) {
  std::mt19937 random(1);
  const auto fill = [&](Tensor<>& tensor, float scale) {
    // Multiples of 1/64, so that float and double see the same ties.
    for (float& value : tensor.data) value = (static_cast<int>(random() % 129) - 64) * scale / 64;
  };
  const std::vector<Path> paths = all_paths();
  constexpr int64_t kChannels[] = {1, 2, 3, 4, 9, 19, 37};
  for (int i = 0; i < 72; ++i) {
    const GridSampleAttributes attributes = {kModes[i % 3], kPaddings[i / 3 % 3], i / 9 % 2 == 1,
                                             i / 18 % 2 == 0 ? Layout::kNchw : Layout::kNhwc};
    const int64_t batch = 1 + i % 2;
    std::vector<int64_t> shape =
        i < 36 ? std::vector<int64_t>{batch, 9, 35} : std::vector<int64_t>{batch, 2, 3, 17};
    shape.insert(attributes.layout == Layout::kNchw ? shape.begin() + 1 : shape.end(),
                 kChannels[i % 7]);
    Tensor<> x = filled(shape, 0.0f);
    Tensor<> grid = i < 36 ? filled({batch, 19, 35, 2}, 0.0f) : filled({batch, 5, 7, 19, 3}, 0.0f);
    fill(x, 1);
    fill(grid, 3);
    const std::vector<float> expected = sample(cpu_path({1, 0, "none"}), x, grid, attributes);
    for (const Path& path : paths) {
      const std::vector<float> actual = sample(path, x, grid, attributes);
      for (size_t k = 0; k < expected.size(); ++k) {
        ASSERT_NEAR(actual[k], expected[k], 1e-5) << path.name << ", case " << i << ", at " << k;
      }
    }
  }
}

// Every value is a small multiple of a power of two, so that only the last rounding is inexact.
template <typename T>
void expect_exact_agreement(DLDataType dtype) {
  std::mt19937 random(2);
  const auto make = [&](const std::vector<int64_t>& shape, double scale) {
    Tensor<T> tensor{.shape = shape, .data = std::vector<T>(product(shape)), .dtype = dtype};
    for (T& value : tensor.data) value = narrow<T>((static_cast<int>(random() % 65) - 32) * scale);
    return tensor;
  };
  for (int i = 0; i < 12; ++i) {
    const int64_t channels = i % 4 < 2 ? 3 : 70;
    const GridSampleAttributes attributes = {kModes[i % 2], kPaddings[i % 3], false,
                                             i < 4 ? Layout::kNhwc : Layout::kNchw};
    Tensor<T> x = make({1, channels, 5, 19}, 1);
    if (i < 4) x.shape = {1, 5, 19, channels};
    if (i >= 8) x.strides = {0, 1, 19 * channels, channels};
    const int64_t points = channels == 3 ? 2100 : 21;
    Tensor<T> grid = make({1, 1, points, 2}, 1.0 / 16);
    if (i % 3 == 0) grid.strides = {0, 0, 1, points};
    const std::vector<T> expected = sample<T>(cpu_path({1, 0, "none"}), x, grid, attributes);
    for (const Path& path : all_paths()) {
      if (!path.name.starts_with("cpu")) continue;
      const std::vector<T> actual = sample<T>(path, x, grid, attributes);
      for (size_t k = 0; k < expected.size(); ++k) {
        ASSERT_EQ(widen<double>(actual[k]), widen<double>(expected[k]))
            << path.name << ", case " << i << ", at " << k;
      }
    }
  }
}

TEST(Kernels, RoundEveryFloatTypeAsTheGeneralPathDoes) {
  expect_exact_agreement<Float16>({kDLFloat, 16, 1});
  expect_exact_agreement<Bfloat16>({kDLBfloat, 16, 1});
  expect_exact_agreement<float>({kDLFloat, 32, 1});
  expect_exact_agreement<double>({kDLFloat, 64, 1});
}

TEST(Kernels, TheCostModelPacksOnlyWherePointsPayForIt) {
  if (simd_kernels().empty()) GTEST_SKIP() << "no SIMD target";
  const auto path = [](const std::vector<int64_t>& shape, int64_t points, Layout layout) {
    const Tensor<> x = filled(shape, 0.0f);
    const Tensor<> grid = filled({1, 1, points, 2}, 0.0f);
    std::vector<int64_t> output;
    EXPECT_EQ(grid_sample_shape(x, grid, {.layout = layout}, output).message, "");
    Problem problem;
    EXPECT_EQ(
        make_problem(x, grid, {.layout = layout}, filled(output, 0.0f), kDLCPU, problem).message,
        "");
    return cheapest_path(problem, simd_kernels().front());
  };
  EXPECT_EQ(path({1, 8, 64, 64}, 50, Layout::kNchw), CpuPath::kDirect);
  EXPECT_EQ(path({1, 8, 64, 64}, 50000, Layout::kNchw), CpuPath::kPacked);
  EXPECT_EQ(path({1, 64, 64, 8}, 50000, Layout::kNhwc), CpuPath::kChannels);
}

// Only the two pixels are backed by memory, so an index that wraps is a crash.
TEST(Kernels, FollowStridesOnBothSidesOf32Bits) {
  constexpr int64_t kTwoTo31 = int64_t{1} << 31;
  for (const int64_t stride : {kTwoTo31 - 4096, kTwoTo31, -kTwoTo31 - 1024, 2 * kTwoTo31 + 1024}) {
    const size_t bytes = (std::abs(stride) + 1) * sizeof(float);
    auto* memory = static_cast<float*>(
        mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    ASSERT_NE(memory, MAP_FAILED);
    float* first = stride > 0 ? memory : memory - stride;
    for (float* pixel : {first, first + stride}) {
      const auto page = reinterpret_cast<uintptr_t>(pixel) / getpagesize() * getpagesize();
      ASSERT_EQ(mprotect(reinterpret_cast<void*>(page), getpagesize(), PROT_READ | PROT_WRITE), 0);
      *pixel = pixel == first ? 2 : 4;
    }
    const Tensor<> described{.shape = {1, 1, 1, 2}, .strides = {0, 0, 0, stride}};
    DLTensor x = described;
    x.data = first;
    expect_everywhere(x, row_grid({-0.5f, 0, 0.5f}), {}, {2, 3, 4});
    munmap(memory, bytes);
  }
}

TEST(Kernels, ASmallCallStartsNoThread) {
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const auto before = threads();
  sample(cpu_path({.threads = 8}), filled({4, 8, 8, 8}, 1.0f), filled({4, 8, 8, 2}, 0.0f), {});
  EXPECT_EQ(threads(), before);
}

}  // namespace
}  // namespace tensorvet::reference
