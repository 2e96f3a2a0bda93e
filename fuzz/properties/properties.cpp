// The CPU reference against the oracle, and relations that need no oracle.

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <tensorvet/rapidcheck.hpp>
#include <tensorvet/reference/grid_sample.hpp>
#include <tensorvet/reference/tensor.hpp>
// After RapidCheck itself.
#include <rapidcheck/gtest.h>

#include "core/cases/arrange.hpp"
#include "core/files/case_file.hpp"
#include "ops/common/features.hpp"
#include "ops/common/onnx.hpp"
#include "ops/grid_sample/problem.hpp"
#include "ops/operations.hpp"

namespace tensorvet {
namespace {

using grid_sample::Problem;

/// A dense tensor for the reference to write.
struct Result {
  Result(DType dtype, const Dims& shape) : tensor(describe(dtype, shape)) {
    tensor.storage = Tensor::Storage::kLiteral;
    tensor.data.resize(static_cast<size_t>(count_of(shape)) * size_of(dtype));
  }
  DLTensor view() {
    return {tensor.data.data(),
            {kDLCPU, 0},
            static_cast<int32_t>(tensor.rank()),
            dlpack_type_of(tensor.dtype),
            tensor.shape.data(),
            nullptr,
            0};
  }
  Tensor tensor;
};

/// By the general path, which adds in one order for every layout. So results compare exactly.
Tensor sample(const Case& c) {
  const Example example(c);
  reference::GridSampleAttributes attributes;
  Dims shape;
  RC_ASSERT(reference::parse_attributes(example.attributes(), attributes).ok());
  RC_ASSERT(
      reference::grid_sample_shape(example.input(0), example.input(1), attributes, shape).ok());
  Result y(c.inputs[0].dtype, shape);
  RC_ASSERT(reference::grid_sample(example.input(0), example.input(1), attributes, y.view(),
                                   {.simd = "none"})
                .ok());
  return y.tensor;
}

/// grad_x and grad_grid, by the general path.
std::array<Tensor, 2> gradients(const Case& c) {
  const Example example(c);
  reference::GridSampleAttributes attributes;
  RC_ASSERT(reference::parse_attributes(example.attributes(), attributes).ok());
  Result by_x(c.inputs[0].dtype, c.inputs[0].shape);
  Result by_grid(c.inputs[1].dtype, c.inputs[1].shape);
  RC_ASSERT(reference::grid_sample_backward(example.input(0), example.input(1), example.input(2),
                                            attributes, by_x.view(), by_grid.view(),
                                            {.simd = "none"})
                .ok());
  return {by_x.tensor, by_grid.tensor};
}

std::vector<Number> values_of(const Tensor& tensor) {
  std::vector<Number> values;
  for_each_element(tensor, [&](int64_t at) {
    for (int part = 0; part < components_of(tensor.dtype); ++part)
      values.push_back(tensor.at(at, part));
  });
  return values;
}

void assert_close(const Tensor& a, const Tensor& b, Number tolerance = 0) {
  RC_ASSERT(a.shape == b.shape);
  const std::vector<Number> left = values_of(a);
  const std::vector<Number> right = values_of(b);
  for (size_t i = 0; i < left.size(); ++i) {
    if (left[i] == right[i] || (std::isnan(left[i]) && std::isnan(right[i]))) continue;
    RC_ASSERT(std::fabs(left[i] - right[i]) <= tolerance);
  }
}

/// Slicing keeps an arrangement, and elements that overlap in it would overwrite each other.
Tensor dense_copy(const Tensor& tensor) { return rearranged(tensor, Arrangement(tensor.rank())); }

bool is_literal(const Tensor& tensor) {
  return tensor.storage == Tensor::Storage::kLiteral && fits_literal(tensor);
}

/// A valid call that has elements, and whose tensors can be rebuilt with the same values.
Case small_call(std::vector<std::string> features = {}, const char* op = "grid_sample") {
  return (*rc::gen::suchThat(gen::valid_example(op, std::move(features)),
                             [](const Example& example) {
                               const Case& c = example.raw();
                               return Problem(c).samples() &&
                                      std::ranges::all_of(c.inputs, is_literal) &&
                                      c.op->plan(c).work < 4096;
                             }))
      .raw();
}

Tensor small_integers(const Dims& shape) {
  SeededChoices choices(*rc::gen::arbitrary<uint64_t>());
  Tensor tensor = describe(DType::kFloat64, shape);
  fill_elements(tensor, [&](int64_t, int) { return choices.between(-100, 100); });
  return tensor;
}

Example any_example() {
  return *gen::example(std::string((*rc::gen::elementOf(operations()))->name()), true);
}

RC_GTEST_PROP(Oracle, AcceptsTheReference, ()) {
  RC_ASSERT(any_example().fault_in(tensorvet_plugin()) == "");
}

TEST(Oracle, RefusesAWrongAnswerAndShrinksIt) {
  static const TensorvetPlugin always_yes{
      .abi_version = TENSORVET_ABI_VERSION,
      .size = sizeof(TensorvetPlugin),
      .call = [](const TensorvetCall* call) {
        *static_cast<bool*>(call->allocate_output(call, {kDLBool, 8, 1}, 0, nullptr)->data) = true;
        return TENSORVET_OK;
      }};
  Dims last_failure;
  EXPECT_FALSE(rc::check([&] {
    const Example example = *gen::valid_example("is_contiguous");
    if (example.fault_in(&always_yes).empty()) return;
    last_failure = example.raw().inputs[0].shape;
    RC_FAIL("wrong");
  }));
  EXPECT_LE(count_of(last_failure), 4);
}

/// Gives an output like its input, with each element 0, or else the last one 1 if it has several.
template <bool kMarksLast>
TensorvetStatus give_zeros(const TensorvetCall* call) {
  const DLTensor& x = call->inputs[0];
  auto* const y = static_cast<float*>(call->allocate_output(call, x.dtype, x.ndim, x.shape)->data);
  const int64_t count = count_of(Dims(x.shape, x.shape + x.ndim));
  std::fill_n(y, count, 0.0F);
  if (kMarksLast && count > 2) y[count - 1] = 1;
  return TENSORVET_OK;
}

TEST(Declared, IsComparedWithItsReferenceAndShrunk) {
  define(DECLARATIONS);
  static const TensorvetPlugin right{
      .abi_version = TENSORVET_ABI_VERSION, .size = sizeof right, .call = give_zeros<false>};
  static const TensorvetPlugin wrong{
      .abi_version = TENSORVET_ABI_VERSION, .size = sizeof wrong, .call = give_zeros<true>};
  Dims last_failure;
  EXPECT_FALSE(rc::check([&] {
    const Example example = *gen::valid_example("softmax");
    EXPECT_EQ(example.fault_in(&right, &right) + example.fault_in(&wrong), "");
    if (example.fault_in(&wrong, &right).empty()) return;
    last_failure = example.raw().inputs[0].shape;
    RC_FAIL("wrong");
  }));
  EXPECT_LE(count_of(last_failure), 4);
}

RC_GTEST_PROP(Cases, SurviveJson, ()) {
  const Example example = any_example();
  RC_ASSERT(parse_cases(example.json(), "text", registry()).at(0).bare() == example.raw());
}

RC_GTEST_PROP(IsContiguous, EqualsAWalkOfTheAddresses, ()) {
  const Example example = *gen::valid_example("is_contiguous");
  const Tensor& tensor = example.raw().inputs[0];
  RC_PRE(count_of(tensor.shape) <= 4096);
  bool in_order = true;
  for (int64_t flat = 0; flat < count_of(tensor.shape); ++flat) {
    const Dims index = unflatten(flat, tensor.shape);
    __int128_t address = 0;
    for (size_t i = 0; i < index.size(); ++i) address += __int128_t{index[i]} * tensor.strides[i];
    in_order &= address == flat;
  }
  bool answer = !in_order;
  RC_ASSERT(reference::is_contiguous(example.input(0), answer).ok());
  RC_ASSERT(answer == in_order);
}

RC_GTEST_PROP(IsContiguousAs, AnyEqualsATrialOfEveryOrder, ()) {
  const Example example = *gen::valid_example("is_contiguous_as");
  const Tensor& tensor = example.raw().inputs[0];
  RC_PRE(tensor.rank() <= 5U);
  std::vector<size_t> order = axes_of(tensor);
  bool in_some_order = false;
  do {
    in_some_order |= is_dense(with_axes(tensor, order));
  } while (std::next_permutation(order.begin(), order.end()));
  bool answer = !in_some_order;
  RC_ASSERT(
      reference::is_contiguous_as(example.input(0), reference::MemoryOrder::kAny, answer).ok());
  RC_ASSERT(answer == in_some_order);
}

RC_GTEST_PROP(Examples, HaveNoOwnershipUnlessAsked, ()) {
  RC_ASSERT(!(*gen::example("from_dlpack")).has("ownership=yes"));
}

RC_GTEST_PROP(GridSample, StridedInputEqualsItsDenseCopy, ()) {
  const Case c = small_call({"strided=yes"});
  Case dense = c;
  for (Tensor& tensor : dense.inputs) tensor = dense_copy(tensor);
  assert_close(sample(c), sample(dense));
}

RC_GTEST_PROP(GridSample, NhwcEqualsPermutedNchw, ()) {
  const Case c = small_call({"layout=nhwc"});
  const Tensor y = sample(c);
  assert_close(with_axis_moved(y, y.rank() - 1, 1),
               sample(c.op->part<OnnxOperator>().in_onnx_terms(c)));
}

RC_GTEST_PROP(GridSample, AnIdentityGridGivesX, ()) {
  Case c = small_call({"layout=nchw"});
  const bool align = Problem(c).align;
  const Tensor x = small_integers(c.inputs[0].shape);
  const auto rank = static_cast<int64_t>(x.rank()) - 2;
  Dims shape = x.shape;
  shape.erase(shape.begin() + 1);
  shape.push_back(rank);
  Tensor grid = describe(DType::kFloat64, shape);
  RC_PRE(fits_literal(grid));
  fill_elements(grid, [&](int64_t flat, int) {
    const auto axis = static_cast<size_t>(rank - flat % rank);
    return grid_sample::coordinate_of(static_cast<double>(unflatten(flat, shape)[axis]),
                                      shape[axis], align);
  });
  c.inputs = {x, grid};
  assert_close(sample(c), x, 1e-8);
}

RC_GTEST_PROP(GridSample, IsLinearInX, ()) {
  Case c = small_call();
  const auto sample_of_x = [&](const Tensor& x) {
    c.inputs[0] = x;
    return sample(c);
  };
  const auto combined = [](const Tensor& a, const Tensor& b) {
    Tensor sum = a;
    fill_elements(sum, [&](int64_t flat, int) { return 3 * a.at(flat) - 2 * b.at(flat); });
    return sum;
  };
  const Tensor a = small_integers(c.inputs[0].shape);
  const Tensor b = small_integers(a.shape);
  assert_close(sample_of_x(combined(a, b)), combined(sample_of_x(a), sample_of_x(b)), 1e-8);
}

RC_GTEST_PROP(GridSample, BatchesAndChannelsAreIndependent, ()) {
  const Case c =
      small_call({*rc::gen::element<std::string>("batch=more-than-1", "channels=more-than-1")});
  const Problem problem(c);
  const int64_t entry = *rc::gen::inRange<int64_t>(0, problem.batch);
  const int64_t channel = *rc::gen::inRange<int64_t>(0, problem.channels);
  const auto one_image = [&](const Tensor& all) {
    return sliced(sliced(dense_copy(all), 0, entry, 1), problem.channel_axis(), channel, 1);
  };
  Case alone = c;
  alone.inputs = {one_image(problem.x), sliced(dense_copy(problem.grid), 0, entry, 1)};
  assert_close(sample(alone), one_image(sample(c)));
}

RC_GTEST_PROP(Backward, StridedInputEqualsItsDenseCopy, ()) {
  const Case c = small_call({"strided=yes"}, "grid_sample_backward");
  Case dense = c;
  for (Tensor& tensor : dense.inputs) tensor = dense_copy(tensor);
  for (const size_t output : {0, 1}) assert_close(gradients(c)[output], gradients(dense)[output]);
}

RC_GTEST_PROP(Backward, ByXIsTheAdjointOfTheForwardPass, ()) {
  Case c = small_call({}, "grid_sample_backward");
  RC_PRE(std::ranges::all_of(values_of(c.inputs[1]), [](Number g) { return std::isfinite(g); }));
  for (const size_t input : {0, 2}) c.inputs[input] = small_integers(c.inputs[input].shape);
  const auto dot = [](const Tensor& a, const Tensor& b) {
    const std::vector<Number> left = values_of(a);
    return std::inner_product(left.begin(), left.end(), values_of(b).begin(), Number{0});
  };
  const Case forward{
      operation_named(operations(), "grid_sample"), c.attributes, {c.inputs[0], c.inputs[1]}};
  RC_ASSERT(std::fabs(dot(c.inputs[2], sample(forward)) - dot(gradients(c)[0], c.inputs[0])) <
            1e-6);
}

}  // namespace
}  // namespace tensorvet
