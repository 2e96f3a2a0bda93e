#include "export/onnx.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/cases/arrange.hpp"
#include "core/error.hpp"
#include "core/verdicts/verdict.hpp"
#include "ops/common/onnx.hpp"

namespace tensorvet {
namespace {

constexpr int64_t kMaxWritten = int64_t{1} << 21;

void require_small(const Case& c, const Dims& shape) {
  if (count_of(shape) <= kMaxWritten) return;
  throw SetupError(fmt::format("case \"{}\": a tensor has more than the limit of {} elements for "
                               "a node test",
                               c.id, kMaxWritten),
                   "--to python and --to gtest make their data as they run");
}

Tensor dense_literal(const Tensor& tensor) {
  Tensor dense = describe(tensor.dtype, tensor.shape);
  fill_elements(dense, [&](int64_t flat, int component) {
    return tensor.at(tensor.locate(flat), component);
  });
  return dense;
}

/// The tolerance covers the range in which each value lies.
LiteralOutput expected_of(NodeTest& test, const Output& output) {
  const Expectation expectation = test.c.op->expect(test.c);
  const ExpectedOutput& oracle = expectation.outputs[0];
  LiteralOutput expected{.shape = oracle.shape};
  const int components = components_of(oracle.dtype);
  bool open = false;
  Acceptable acceptable;
  for (int64_t i = 0; i < count_of(oracle.shape) * components; ++i) {
    const Number value = expected.values.emplace_back(load(oracle.dtype, output.values.data(), i));
    acceptable.clear();
    oracle.elements->accept(i / components, static_cast<int>(i % components), acceptable);
    open |= acceptable.free;
    for (const Acceptable::Range& range : acceptable.ranges) {
      const bool holds = range.low <= value && value <= range.high;
      const auto leeway = static_cast<double>(std::max(value - range.low, range.high - value));
      if (holds && std::isfinite(leeway)) expected.atol = std::max(expected.atol, leeway);
      open |= !holds;
    }
  }
  if (open || expectation.errors != 0)
    test.losses.emplace_back("other outcomes than this one are right too");
  return expected;
}

}  // namespace

bool has_node_test(const Operation& op) {
  return op.spec().from_examples || !op.part<OnnxOperator>().onnx_type().empty();
}

NodeTest to_node_test(const Reproducer& reproducer,
                      const std::function<Observation(const Case&)>& compute) {
  const Case& c = reproducer.c;
  if (!has_node_test(*c.op)) {
    throw SetupError(fmt::format("case \"{}\": ONNX has no operator for {}", c.id, c.op->name()),
                     "use --to python or --to gtest");
  }
  for (const Tensor& tensor : c.inputs) require_small(c, tensor.shape);
  NodeTest test{c.op->part<OnnxOperator>().in_onnx_terms(c)};
  for (Tensor& tensor : test.c.inputs) tensor = dense_literal(tensor);
  test.c.id = c.id;
  test.c.note = reproducer.description();
  if ((c.op->features(c) & c.op->triggers() & ~c.op->features(test.c)).any()) {
    test.losses.emplace_back(
        "its tensors are dense and in ONNX's layout, which may hide the fault");
  }
  if (!c.after.empty()) test.losses.emplace_back("the calls that must come first are left out");
  if (c.op->spec().from_examples) {
    const bool has_outputs = !c.expect.empty() && !c.expect[0].error;
    if (has_outputs) test.c.expect = {c.expect[0]};
    if (!has_outputs)
      test.losses.emplace_back("it has no output file, since any safe outcome is right");
    return test;
  }
  if (const std::optional<Dims> shape = terms_of(c, {}).shape) require_small(c, *shape);
  const Observation seen = compute(test.c);
  if (seen.ending == Ending::kReturned && !judge(test.c, seen).failed()) {
    test.c.expect = {{.outputs = {expected_of(test, seen.outputs[0])}}};
  } else {
    test.losses.emplace_back("it has no output file, since the right outcome is an error");
  }
  return test;
}

}  // namespace tensorvet
