#pragma once

// The operation `onnx:NAME`. It knows no operator: its cases say all that there is to a call.

#include <deque>

#include "core/examples.hpp"
#include "core/parts.hpp"
#include "core/registry.hpp"
#include "ops/onnx/node.hpp"

namespace tensorvet::onnx {

/// A declaration has only a name. Throws SetupError.
std::unique_ptr<Operation> declare(const Node& node);

/// Reads what python/host/tensorvet_onnx_examples.py prints. Throws SetupError.
std::vector<ExampleCall> read_examples(const Node& document, Registry& registry);

/// A number of this magnitude, as a size or a count, may ask for more work than a test can wait
/// for.
inline constexpr double kLargeNumber = 256;

/// Whether it holds a large number, one that is not finite, or a single one that is nearly 0.
bool has_extreme_value(const Tensor& tensor);

/// What the Spec of an Operator borrows.
struct Definition {
  explicit Definition(const Node& node);
  Definition(const Definition&) = delete;

  std::string name;
  std::string json;
  std::deque<std::string> ids;
  Rule example;
  Rule agreement;
  Rule safety;
};

class Operator final : public Operation, public FromExamples, public Variations, public Causes {
 public:
  explicit Operator(std::unique_ptr<const Definition> definition);

  std::string beyond_limits(const Case& c) const override;
  CallPlan plan(const Case& c) const override;
  FeatureSet features(const Case& c, std::optional<ElementRef> element = {}) const override;
  Names input_names(const Case& c) const override;
  Names output_names(const Case& c) const override;

  // In generate.cpp.
  Case generate(Choices& choices, const Aim& aim) const override;
  Case follow(const Case& previous, Choices& choices, const Aim& aim) const override;
  Case refill(const Case& c, Choices& choices) const override;

  // In simplify.cpp.
  std::vector<Step> simplify(const Case& c) const override;

  // In compare.cpp.
  std::optional<Verdict> compare(const Case& c, const Observation& seen,
                                 const Policy& policy) const override;

 private:
  Expectation oracle(const Case& c, const Policy& policy) const override;

  std::unique_ptr<const Definition> definition_;
};

}  // namespace tensorvet::onnx
