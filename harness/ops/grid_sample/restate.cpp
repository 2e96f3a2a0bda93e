#include <tuple>

#include "ops/grid_sample/operation.hpp"

namespace tensorvet::grid_sample {
namespace {

/// All that the opset decides about a call.
auto terms_of_opset(const Problem& problem) {
  return std::tuple(problem.bad_mode, problem.bad_attribute, problem.early_bfloat16,
                    problem.odd_opset16_rank && !problem.bad_rank);
}

}  // namespace

std::vector<Case> Sampling::restatements(const Case& c) const {
  const Problem problem(c);
  std::vector<Case> all;
  for (const int64_t opset : {22, 20, 16}) {
    if (opset == problem.opset) continue;
    Case other = c;
    other.attributes.set("opset", opset);
    if (!problem.bad_mode && c.attributes.find("mode")) {
      other.attributes.set("mode", name_of(problem.mode, opset));
    }
    if (terms_of_opset(Problem(other)) == terms_of_opset(problem)) all.push_back(std::move(other));
  }
  return all;
}

}  // namespace tensorvet::grid_sample
