// Errors, the contiguity test, the DLPack import and the 16-bit conversions.
#include <gtest/gtest.h>
#include <tensorvet/reference/cuda.hpp>
#include <tensorvet/reference/tensor.hpp>

#include "common/scalar.hpp"
#include "tests/tensors.hpp"

namespace tensorvet::reference {
namespace {

constexpr int64_t kHuge = int64_t{1} << 40;
constexpr DLDataType kBool = {kDLBool, 8, 1};

TEST(GridSampleErrors, HaveTheirClassAndTheSameMessageOnCpuAndCuda) {
  struct Row {
    Tensor<> x;
    Tensor<> grid;
    TensorvetErrorClass error_class;
    const char* text;
  };
  const Tensor<> x = filled({1, 1, 2, 2}, 0.0f);
  const Tensor<> grid = filled({1, 1, 1, 2}, 0.0f);
  const Row rows[] = {
      {{{1, 1}}, {{1, 0}}, TENSORVET_ERROR_RANK, "x has rank 2"},
      {x, {{1, 1, 2}}, TENSORVET_ERROR_RANK, "grid has rank 3, but x has 4"},
      {x, {{1, 1, 1, 3}}, TENSORVET_ERROR_SHAPE, "axis 3 holds 3 coordinates"},
      {x, {{2, 1, 1, 2}}, TENSORVET_ERROR_SHAPE, "batch of 2 on axis 0, but x has 1"},
      {{{1, 1, -2, 2}}, grid, TENSORVET_ERROR_SHAPE, "axis 2 has the negative extent -2"},
      {x, {.shape = grid.shape, .dtype = {kDLInt, 32, 1}}, TENSORVET_ERROR_DTYPE, "dtype int32"},
      {{{1, 1, 0, 5}}, grid, TENSORVET_ERROR_EMPTY_INPUT, "(1, 1, 0, 5), and its spatial axis 2"},
      {{{1, kHuge, 1, 1}}, {{1, kHuge, 1, 2}}, TENSORVET_ERROR_OVERFLOW, "the output has shape"},
      {{x.shape}, grid, TENSORVET_ERROR_LAYOUT, "NULL data"},
      {x, filled({1, 1, 2, 2}, 0.0f), TENSORVET_ERROR_SHAPE, "but must have (1, 1, 1, 2)"}};
  const Tensor<> output = filled({1, 1, 1, 1}, 0.0f);
  for (const Row& row : rows) {
    const Status status = grid_sample(row.x, row.grid, {}, output);
    EXPECT_EQ(status.code, TENSORVET_REJECTED) << row.text;
    EXPECT_EQ(status.error_class, row.error_class) << row.text;
    EXPECT_NE(status.message.find(row.text), std::string::npos) << status.message;
    EXPECT_TRUE(cuda::grid_sample(row.x, row.grid, {}, output, nullptr) == status) << row.text;
  }
}

TEST(GridSampleErrors, LimitsAreUnsupportedButInvalidInputBeyondThemIsRejected) {
  std::vector<int64_t> shape;
  const Tensor<> x{{1, 1, 1, 1, 1, 1, 1, 1, 1}};
  EXPECT_EQ(grid_sample_shape(x, Tensor<>{{1, 1, 1, 1, 1, 1, 1, 1, 7}}, {}, shape).code,
            TENSORVET_UNSUPPORTED);
  EXPECT_EQ(grid_sample_shape(x, x, {}, shape).error_class, TENSORVET_ERROR_SHAPE);
}

TEST(GridSampleShape, KeepsAnEmptyOutputWhole) {
  std::vector<int64_t> shape;
  ASSERT_TRUE(grid_sample_shape(Tensor<>{{2, 0, 5, 3}}, Tensor<>{{2, 7, 0, 2}},
                                {.layout = Layout::kNhwc}, shape)
                  .ok());
  EXPECT_EQ(shape, (std::vector<int64_t>{2, 7, 0, 3}));
}

TEST(Attributes, AreSpelledAsInTheirOpset) {
  GridSampleAttributes result;
  const auto parse = [&](int64_t opset, TensorvetAttribute attribute) {
    const TensorvetAttribute raw[] = {attribute, {"opset", nullptr, opset}};
    return parse_attributes(raw, result);
  };
  ASSERT_TRUE(parse(19, {"mode", "bicubic"}).ok());
  EXPECT_EQ(result.mode, Mode::kCubic);
  EXPECT_EQ(parse(20, {"mode", "bicubic"}).message,
            "grid_sample: mode is \"bicubic\", but must be linear, nearest or cubic at opset 20");
  for (const Status& status :
       {parse(19, {"mode", "linear"}), parse(15, {"mode", "nearest"}), parse(22, {"mode"}),
        parse(22, {"layout", "chwn"}), parse(22, {"padding_mode", "wrap"}),
        parse(22, {"align_corners", nullptr, 2}), parse(22, {"antialias", nullptr, 1})}) {
    EXPECT_EQ(status.error_class, TENSORVET_ERROR_ATTRIBUTE) << status.message;
  }
}

TEST(IsContiguous, GivesTheSameAnswerOnCpuAndCuda) {
  struct Row {
    std::vector<int64_t> shape;
    std::vector<int64_t> strides;
    bool contiguous;
    TensorvetErrorClass error_class = TENSORVET_ERROR_UNSPECIFIED;
  };
  const Row rows[] = {{{}, {}, true},
                      {{2, 3}, {}, true},
                      {{2, 1, 3}, {3, INT64_MIN, 1}, true},
                      {{2, 3}, {1, 2}, false},
                      {{2, 65536, 65536}, {0, 65536, 1}, false},
                      {{kHuge, 0, kHuge, kHuge}, {0, 0, 0, 0}, true},
                      {{kHuge, kHuge}, {kHuge, 1}, false, TENSORVET_ERROR_OVERFLOW},
                      {{0, -1}, {1, 1}, false, TENSORVET_ERROR_SHAPE}};
  for (const Row& row : rows) {
    SCOPED_TRACE(&row - rows);
    const Tensor<> tensor{.shape = row.shape, .strides = row.strides};
    bool answer = !row.contiguous;
    const Status status = is_contiguous(tensor, answer);
    EXPECT_EQ(status.error_class, row.error_class);
    const Tensor<uint8_t> on_device{.data = {7}, .dtype = kBool};
    EXPECT_TRUE(cuda::is_contiguous(tensor, on_device, nullptr) == status);
    if (!status.ok()) continue;
    EXPECT_EQ(answer, row.contiguous);
    EXPECT_EQ(on_device.data[0], row.contiguous ? 1 : 0);
  }
}

TEST(Import, RunsTheDeleterOnceWhetherOrNotItAccepts) {
  const Tensor<> tensor = filled({2}, 1.0f);
  for (const uint32_t major : {1, 2}) {
    int deletions = 0;
    DLManagedTensorVersioned managed = {
        .version = {major, 0},
        .manager_ctx = &deletions,
        .deleter = [](DLManagedTensorVersioned* self) { ++*static_cast<int*>(self->manager_ctx); },
        .dl_tensor = tensor};
    {
      ImportedTensor imported;
      EXPECT_EQ(imported.import(&managed).ok(), major == 1);
      const ImportedTensor moved = std::move(imported);
      EXPECT_EQ(deletions, 0);
    }
    EXPECT_EQ(deletions, 1);
  }
}

TEST(Import, ReadsBackAReversedAndGappedTensorThatHasNoDeleter) {
  const Tensor<int16_t> tensor{{2, 1, 3}, {0, 1, 2, 3, 4, 5, 6, 7}, {1, INT64_MAX, -2}, 10};
  DLManagedTensor managed = {.dl_tensor = tensor};
  ImportedTensor imported;
  ASSERT_TRUE(imported.import(&managed).ok());
  const auto on_cpu = filled<int16_t>(tensor.shape, -1);
  const auto on_cuda = on_cpu;  // NOLINT(performance-unnecessary-copy-initialization): an output
  ASSERT_TRUE(copy_to_dense(imported.tensor(), on_cpu).ok());
  ASSERT_TRUE(cuda::copy_to_dense(imported.tensor(), on_cuda, nullptr).ok());
  EXPECT_EQ(on_cpu.data, (std::vector<int16_t>{5, 3, 1, 6, 4, 2}));
  EXPECT_EQ(on_cuda.data, on_cpu.data);
}

template <typename T>
void expect_rounding_to_nearest_even() {
  for (uint16_t bits = 0; bits + 1 < T::kInfinity; ++bits) {
    const auto value = widen<double>(T{bits});
    const double tie = (value + widen<double>(T{static_cast<uint16_t>(bits + 1)})) / 2;
    ASSERT_EQ(narrow<T>(-value).bits, bits | 0x8000);
    ASSERT_EQ(narrow<T>(std::nextafter(tie, 0.0)).bits, bits);
    ASSERT_EQ(narrow<T>(tie).bits, bits + bits % 2);
    ASSERT_EQ(narrow<T>(std::nextafter(tie, 1e300)).bits, bits + 1);
  }
  EXPECT_EQ(narrow<T>(1e300).bits, T::kInfinity);
  EXPECT_TRUE(std::isnan(widen<float>(narrow<T>(std::nan("")))));
}

TEST(Scalars, SixteenBitFloatsRoundOnceToNearestEven) {
  EXPECT_EQ(widen<double>(Float16{0x7bff}), 65504.0);
  EXPECT_EQ(widen<double>(Float16{0x0001}), 0x1p-24);
  EXPECT_EQ(narrow<Float16>(65520.0).bits, 0x7c00);
  expect_rounding_to_nearest_even<Float16>();
  expect_rounding_to_nearest_even<Bfloat16>();
}

TEST(Scalars, IntegersTruncateAndSaturate) {
  EXPECT_EQ(narrow<int8_t>(-1.9), -1);
  EXPECT_EQ(narrow<int8_t>(-300.0), -128);
  EXPECT_EQ(narrow<uint8_t>(-20.0), 0);
  EXPECT_EQ(narrow<int64_t>(0x1p63), INT64_MAX);
  EXPECT_EQ(narrow<uint64_t>(0x1p64), UINT64_MAX);
}

}  // namespace
}  // namespace tensorvet::reference
