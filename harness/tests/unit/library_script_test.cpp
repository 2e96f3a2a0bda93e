#include "export/library_script.hpp"

#include <gtest/gtest.h>

#include "core/files/case_file.hpp"
#include "export/python_arrays.hpp"
#include "ops/operations.hpp"

namespace tensorvet {
namespace {

class LibraryScriptTest : public testing::Test {
 protected:
  static Case sample(const std::string& x) {
    const std::string text =
        R"({"id": "a", "op": "grid_sample", "inputs": {"x": )" + x +
        R"(, "grid": {"dtype": "float32", "shape": [1, 1, 1, 2], "fill": 0}}})";
    return parse_cases(text, "test", registry())[0];
  }
  std::optional<std::string> script() const {
    return to_library_script({record, finding}, *library_named("onnxruntime"), {});
  }
  bool has(const std::string& text) const { return script()->find(text) != std::string::npos; }

  Record record;
  FindingRecord finding{
      .kind = "memory",
      .keys = {Key()},
      .c = sample(R"({"dtype": "float32", "shape": [1, 1, 1, 2], "data": [1, 3]})")};
  Key& key = finding.keys[0];
};

TEST_F(LibraryScriptTest, AWrongValueNeedsNoGuard) {
  key.symptom.mismatch = Mismatch::kWrongValue;
  EXPECT_FALSE(has("mmap"));
  EXPECT_TRUE(has("<= y[0, 0, 0, 0].item() <= 2.0"));
  EXPECT_LE(std::ranges::count(*script(), '\n'), 15);
}

TEST_F(LibraryScriptTest, AStrayAccessGuardsItsTensorOnItsSide) {
  key.symptom = {Mismatch::kFault, Fault::Type::kStrayAccess};
  key.stop = Stop{.type = Stop::Type::kRead, .tensor = 1};
  EXPECT_TRUE(has("grid = guarded(8)") && has("Bytes that end at"));
  EXPECT_FALSE(has("x = guarded"));
  finding.front = true;
  EXPECT_TRUE(has("Bytes that start at"));
}

TEST_F(LibraryScriptTest, WhatAScriptWouldMissGoesToTheHarness) {
  for (const Symptom& symptom :
       {Symptom{Mismatch::kLeak}, Symptom{Mismatch::kFault, Fault::Type::kUnwritten},
        Symptom{Mismatch::kFault, Fault::Type::kExit}}) {
    key.symptom = symptom;
    EXPECT_FALSE(script());
  }
  key.symptom = {Mismatch::kFault, Fault::Type::kStrayAccess};
  ASSERT_TRUE(script());
  finding.allocation.emplace_back();
  EXPECT_FALSE(script());
}

TEST_F(LibraryScriptTest, PoisonIsLeftToTheHarnessUnlessItLiesBesideTheInputs) {
  key.symptom = {.mismatch = Mismatch::kWrongValue, .stray = true};
  EXPECT_FALSE(script());
  finding.reads_beside_inputs = true;
  EXPECT_TRUE(has("255, np.uint8)[4096:-4096]"));
}

TEST_F(LibraryScriptTest, LongAndStridedArraysStayShort) {
  const auto statements = [](const std::string& x, bool front = false) {
    return array_statements("x", sample(x).inputs[0], {.front = front});
  };
  EXPECT_EQ(statements(R"({"dtype": "int8", "shape": [9], "data": [0, 0, 0, 0, 7, 0, 0, 0, 0]})"),
            "x = np.full((9,), 0, dtype=np.int8)\nx[[4]] = np.array([7], dtype=np.int8)\n"
            "x = x.reshape(9,)\n");
  EXPECT_EQ(statements(R"({"dtype": "float32", "shape": [2], "strides": [2], "fill": 1})", true),
            "x = np.lib.stride_tricks.as_strided(np.array([1.0, np.nan, 1.0], dtype=np.float32), "
            "(2,), [8])\n");
}

}  // namespace
}  // namespace tensorvet
