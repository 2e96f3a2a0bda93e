// The tolerance that is measured on a reference, with functions in place of implementations.

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "core/cases/arrange.hpp"
#include "core/files/json.hpp"
#include "ops/declared/operation.hpp"

namespace tensorvet {
namespace {

using Reals = std::vector<double>;
using RealFunction = std::function<double(Reals)>;

double exact_sum(const Reals& terms) { return std::accumulate(terms.begin(), terms.end(), 0.0); }

RealFunction sum_kept_in(DType dtype) {
  return [dtype](const Reals& terms) {
    const auto add = [dtype](double sum, double term) { return narrowed(dtype, sum + term); };
    return std::accumulate(terms.begin(), terms.end(), 0.0, add);
  };
}

/// An operation from a vector to a number.
class Reduction {
 public:
  explicit Reduction(RealFunction reference, const std::string& more_keys = {})
      : json_(Json::parse(R"({"name": "f", "outputs": [{"name": "y", "dtype": "x", "shape": [])" +
                          more_keys + R"(}], "inputs": [{"name": "x", "shape": ["n"],
                          "dtype": ["float32", "float16", "bfloat16"]}]})")),
        op_(declared::declare(Node(json_, "test"))) {
    const auto call = [reference = std::move(reference)](std::span<const Case* const> cases) {
      std::vector<Observation> seen;
      for (const Case* c : cases) seen.push_back(observe(*c, reference));
      return seen;
    };
    policy_.reference = std::make_shared<Reference>(
        Reference::Source{"reference", call, [](const Case&) { return true; },
                          [](const Operation&) { return true; }});
  }

  /// On `count` terms from `low` to `high`.
  Verdict judged(const RealFunction& kernel, DType dtype, int64_t count, double low = 0.25,
                 double high = 1) const {
    SeededChoices choices(1);
    Case c{op_.get(), {}, {describe(dtype, {count})}};
    fill_elements(c.inputs[0], [&](int64_t, int) { return low + (high - low) * choices.unit(); });
    return judge(c, observe(c, kernel), policy_);
  }

 private:
  static Observation observe(const Case& c, const RealFunction& function) {
    const Tensor& x = c.inputs[0];
    Reals terms;
    for_each_element(x, [&](int64_t at) { terms.push_back(x.at<double>(at)); });
    Output output{dlpack_type_of(x.dtype), {}, Bytes(size_of(x.dtype))};
    store(x.dtype, output.values.data(), 0, function(terms));
    return {.outputs = {output}};
  }

  Json json_;
  std::unique_ptr<Operation> op_;
  Policy policy_;
};

constexpr DType kWorkingTypes[] = {DType::kFloat32, DType::kFloat16, DType::kBFloat16};

TEST(Tolerance, AnyOrderOfSummationPasses) {
  const Reduction sum(exact_sum);
  const RealFunction plain = sum_kept_in(DType::kFloat32);
  const RealFunction sorted = [&](Reals terms) {
    std::ranges::sort(terms);
    return plain(terms);
  };
  for (const DType dtype : kWorkingTypes) {
    for (const int64_t count : {3, 100, 4096}) {
      EXPECT_TRUE(sum.judged(plain, dtype, count).gave_result);
      EXPECT_TRUE(sum.judged(plain, dtype, count, 0.1, 0.1).gave_result);
      EXPECT_TRUE(sum.judged(sorted, dtype, count, -1, 1).gave_result);
    }
  }
}

TEST(Tolerance, ZerosADroppedTermAndASumIn16BitsFail) {
  const Reduction sum(exact_sum);
  const Reduction mean([](const Reals& terms) { return exact_sum(terms) / double(terms.size()); });
  const RealFunction dropping = [](const Reals& terms) { return exact_sum(terms) - terms.back(); };
  EXPECT_TRUE(sum.judged(dropping, DType::kFloat32, 4096, -1, 1).failed());
  for (const DType dtype : kWorkingTypes) {
    EXPECT_TRUE(mean.judged([](const Reals&) { return 0; }, dtype, 100, 0.01, 0.02).failed());
    EXPECT_TRUE(sum.judged(dropping, dtype, 8).failed());
    const DType half = dtype == DType::kFloat32 ? DType::kFloat16 : dtype;
    EXPECT_TRUE(sum.judged(sum_kept_in(half), dtype, 4096).failed());
  }
}

TEST(Tolerance, AllowsForWhatCancelsOnAnAxisOfOneEntry) {
  const auto centred = [](const Reals& x) {
    return (x[0] - exact_sum(x) / double(x.size())) * 1000;
  };
  const auto fused = [](const Reals& x) {
    return x[0] * 1000 - narrowed(DType::kFloat32, exact_sum(x) / double(x.size()) * 1000);
  };
  EXPECT_TRUE(Reduction(centred).judged(fused, DType::kFloat32, 1).gave_result);
}

TEST(Tolerance, AllowsAReductionOneRoundingOfItsSumTo16Bits) {
  const RealFunction rounded = [](const Reals& terms) {
    return std::log(narrowed(DType::kBFloat16, 1 + exact_sum(terms)));
  };
  const Reduction exact([](const Reals& terms) { return std::log1p(exact_sum(terms)); });
  EXPECT_TRUE(exact.judged(rounded, DType::kBFloat16, 2, 1e-3, 1e-3).gave_result);
  EXPECT_TRUE(exact.judged(rounded, DType::kFloat32, 2, 1e-3, 1e-3).failed());
}

TEST(Tolerance, TheUsersOwnReplacesIt) {
  const RealFunction off = [](const Reals& terms) { return exact_sum(terms) * 1.01; };
  EXPECT_TRUE(Reduction(exact_sum).judged(off, DType::kFloat32, 8).failed());
  EXPECT_FALSE(Reduction(exact_sum, R"(, "rtol": 0.02)").judged(off, DType::kFloat32, 8).failed());
  const Reduction exact(exact_sum, R"(, "atol": 0)");
  EXPECT_TRUE(exact.judged(sum_kept_in(DType::kFloat32), DType::kFloat32, 100).failed());
}

TEST(Tolerance, AnElementIsFreeOnlyWhereTheReferenceIsNotFinite) {
  const RealFunction nan = [](const Reals&) { return std::nan(""); };
  EXPECT_EQ(Reduction(nan).judged(exact_sum, DType::kFloat32, 8).elements_free, 1);
  EXPECT_TRUE(Reduction(exact_sum).judged(nan, DType::kFloat32, 8).failed());
}

}  // namespace
}  // namespace tensorvet
