#pragma once

#include <functional>

#include "core/verdicts/observation.hpp"
#include "export/reproducer.hpp"

namespace tensorvet {

/// A case in the terms of an ONNX node test: dense literal inputs, and its outputs or none.
struct NodeTest {
  Case c;
  /// What the finding says that a node test cannot.
  std::vector<std::string> losses;
};

bool has_node_test(const Operation& op);
/// `compute` gives a right result for a valid case. Throws SetupError if ONNX has no such
/// operator, or if the tensors are too large to write out.
NodeTest to_node_test(const Reproducer& reproducer,
                      const std::function<Observation(const Case&)>& compute);

}  // namespace tensorvet
