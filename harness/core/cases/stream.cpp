#include "core/cases/stream.hpp"

#include <algorithm>

#include "core/examples.hpp"
#include "core/parts.hpp"

namespace tensorvet {
namespace {

/// One case in so many repeats the shapes of the one before, to show state kept between calls.
constexpr uint64_t kFollowOdds = 8;
/// A vast case costs as much as hundreds of others. It ends its block, since it runs alone.
constexpr uint64_t kBlocksForEachVast = 16;
constexpr uint64_t kFirstVastBlock = 3;

bool hits(const Stream::Source& source, const Case& c) {
  if (source.is_open()) return true;
  const FeatureSet features = c.op->features(c);
  return source.aim.admits(features) && (!source.filter || source.filter(c, features));
}

/// Whether cases hit the aim often enough to wait for them.
bool can_hit(const Stream::Source& source) {
  constexpr int kTries = 20'000;
  int missing = source.is_open() ? 0 : 8;
  SeededChoices choices(0);
  for (int i = 0; i < kTries && missing > 0; ++i) {
    missing -= hits(source, source.op->generate(choices, source.aim));
  }
  return missing == 0;
}

/// The source must be one that can_hit().
Case draw_hit(const Stream::Source& source, Choices& choices) {
  for (;;) {
    if (Case c = source.op->generate(choices, source.aim); hits(source, c)) return c;
  }
}

/// Valid calls with enough elements for values to matter, and as unlike each other as may be.
std::vector<Case> draw_patterns(const Stream::Source& source, size_t count, Choices& choices) {
  constexpr int kCandidates = 24;
  const Operation& op = *source.op;
  std::vector<Case> patterns;
  FeatureSet covered;
  const auto merit = [&](const Case& c) {
    const int64_t work = op.plan(c).work;
    const bool valid = op.expect(c).errors == 0;
    return std::tuple(valid, work >= 32 && work <= 1 << 14, (op.features(c) & ~covered).count());
  };
  while (patterns.size() < count) {
    Case& best = patterns.emplace_back(draw_hit(source, choices));
    for (int i = 1; i < kCandidates; ++i) {
      if (Case c = draw_hit(source, choices); merit(c) > merit(best)) best = std::move(c);
    }
    covered |= op.features(best);
  }
  return patterns;
}

/// An operation from examples gets cases in proportion to the places in which they can be changed.
uint64_t weight_of(const Stream::Source& source) {
  constexpr uint64_t kMostPlaces = 6;
  if (!source.aim.examples) return source.op->spec().weight;
  uint64_t places = 1;
  for (const ExampleCall& example : *source.aim.examples) {
    places = std::max<uint64_t>(places, example.c.inputs.size() + example.choices.size() / 2);
  }
  return std::min(places, kMostPlaces);
}

}  // namespace

Stream::Stream(const std::vector<Source>& sources, uint64_t seed, std::optional<size_t> shapes)
    : seed_(seed) {
  SeededChoices choices(seed, UINT64_MAX);
  for (Source source : sources) {
    if (!can_hit(source)) {
      if (source.aim.wanted.any()) continue;
      // Its cases are then counted as unsupported, each with its reason.
      source = {source.op, {.examples = source.aim.examples}};
    }
    lanes_.push_back(
        {source, draw_patterns(source, shapes.value_or(0), choices), weight_of(source)});
  }
}

const Stream::Lane& Stream::draw_lane(Choices& choices) const {
  uint64_t total = 0;
  for (const Lane& lane : lanes_) total += lane.weight;
  uint64_t ticket = choices.below(total);
  auto lane = lanes_.begin();
  for (; ticket >= lane->weight; ++lane) ticket -= lane->weight;
  return *lane;
}

std::vector<Case> Stream::block(uint64_t index) const {
  SeededChoices choices(seed_, index);
  std::vector<Case> cases;
  cases.reserve(kBlockCases);
  for (const Lane* lane = nullptr; cases.size() < kBlockCases;) {
    const bool follows = lane && lane->patterns.empty() && choices.one_in(kFollowOdds);
    if (!follows) lane = &draw_lane(choices);
    if (!follows && lane->patterns.empty()) {
      cases.push_back(draw_hit(*lane, choices));
      continue;
    }
    const Case& model =
        follows ? cases.back() : lane->patterns[choices.below(lane->patterns.size())];
    const auto draw = [&] {
      return follows ? lane->op->part<Variations>().follow(model, choices, lane->aim)
                     : lane->op->part<Variations>().refill(model, choices);
    };
    bool hit = lane->is_open();
    Case c = draw_until(draw, [&](const Case& drawn) { return hit = hits(*lane, drawn); });
    cases.push_back(hit ? std::move(c) : Case(model));
  }
  for (const Lane& lane : lanes_) {
    if (index % kBlocksForEachVast != kFirstVastBlock || !lane.patterns.empty()) break;
    if (auto vast = lane.op->part<LargeCases>().generate_vast(choices, lane.aim))
      cases.back() = std::move(*vast);
  }
  return cases;
}

std::optional<FeatureSet> features_about(const Operation& op, std::span<const Rule* const> rules) {
  if (std::ranges::count(rules, op.spec().safety) != 0) return FeatureSet();
  FeatureSet features;
  for (size_t i = 0; i < op.spec().features.size(); ++i) {
    features[i] = std::ranges::count(rules, op.spec().features[i].rule) != 0;
  }
  return features.any() ? std::optional(features) : std::nullopt;
}

Case case_from_bytes(const Operation& op, std::span<const uint8_t> bytes) {
  ByteChoices choices(bytes);
  Case first = op.generate(choices, {});
  if (!choices.one_in(kFollowOdds)) return first;
  Case second = op.part<Variations>().follow(first, choices, {});
  second.after.push_back(std::move(first));
  return second;
}

}  // namespace tensorvet
