#include "core/stream.hpp"

namespace tensorvet {
namespace {

/// One case in so many repeats the shapes of the one before, to show state kept between calls.
constexpr uint64_t kFollowOdds = 8;

const Operation& draw_operation(Operations operations, Choices& choices) {
  uint64_t total = 0;
  for (const Operation* op : operations) total += op->spec().weight;
  uint64_t ticket = choices.below(total);
  size_t i = 0;
  for (; ticket >= operations[i]->spec().weight; ++i) ticket -= operations[i]->spec().weight;
  return *operations[i];
}

}  // namespace

std::vector<Case> generate_block(Operations operations, uint64_t seed, uint64_t block) {
  SeededChoices choices(seed, block);
  std::vector<Case> cases;
  cases.reserve(kBlockCases);
  while (cases.size() < kBlockCases) {
    if (!cases.empty() && choices.one_in(kFollowOdds)) {
      cases.push_back(cases.back().op->follow(cases.back(), choices));
    } else {
      cases.push_back(draw_operation(operations, choices).generate(choices));
    }
  }
  return cases;
}

Case case_from_bytes(const Operation& op, std::span<const uint8_t> bytes) {
  ByteChoices choices(bytes);
  Case first = op.generate(choices);
  if (!choices.one_in(kFollowOdds)) return first;
  Case second = op.follow(first, choices);
  second.after.push_back(std::move(first));
  return second;
}

}  // namespace tensorvet
