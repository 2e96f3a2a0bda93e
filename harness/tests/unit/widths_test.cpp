// Kernels are chosen by width, so fuzzing and the suite must both make each axis wide.

#include <gtest/gtest.h>

#include <set>

#include "core/files/case_file.hpp"
#include "ops/operations.hpp"

namespace tensorvet {
namespace {

/// Which widths each axis of each input has had in tensors of one rank.
class Widths {
 public:
  Widths(const Operation& op, size_t rank) : op_(op), rank_(rank) {}

  void add(const Case& c) {
    for (size_t input = 0; input < c.inputs.size(); ++input) {
      const Tensor& tensor = c.inputs[input];
      if (tensor.rank() != rank_ || tensor.empty()) continue;
      for (size_t axis = 0; axis < rank_; ++axis) {
        const int64_t extent = tensor.shape[axis];
        const auto note = [&](std::string_view what) { seen_.emplace(input, axis, what); };
        if (extent == 1024) note("1024");
        if (extent >= 512 && extent <= 4096 && extent % 128 == 1) note("a neighbour");
        if (extent >= 512 && tensor.null_strides) note("NULL strides");
        if (extent > 1 << 15) note("past 2^15");
      }
    }
  }

  void expect_all() const {
    for (size_t input = 0; input < op_.spec().inputs.size(); ++input) {
      // The last extent of a grid is the number of spatial axes.
      const size_t axes = rank_ - (op_.spec().inputs[input] == "grid");
      for (size_t axis = 0; axis < axes; ++axis) {
        for (const char* what : {"1024", "a neighbour", "NULL strides", "past 2^15"}) {
          EXPECT_TRUE(seen_.contains({input, axis, what}))
              << op_.name() << ": input " << input << ", axis " << axis << " lacks " << what;
        }
      }
    }
  }

 private:
  const Operation& op_;
  size_t rank_;
  std::set<std::tuple<size_t, size_t, std::string_view>> seen_;
};

TEST(Widths, GeneratorsMakeEachAxisWide) {
  for (const Operation* op : operations()) {
    Widths widths(*op, op->spec().inputs.size() > 1 ? 4 : 2);
    SeededChoices choices(1);
    for (int i = 0; i < 50'000; ++i) widths.add(op->generate(choices, {}));
    widths.expect_all();
  }
}

TEST(Widths, TheSuiteMakesEachAxisOfASamplerWide) {
  for (const std::string name : {"grid_sample", "grid_sample_backward"}) {
    Widths widths(*operation_named(operations(), name), 4);
    const auto file = std::filesystem::path(SUITE_FOLDER) / (name + "-widths.json");
    for (const Case& c : read_cases(file, operations())) widths.add(c);
    widths.expect_all();
  }
}

}  // namespace
}  // namespace tensorvet
