// The fixed cases of a declared operation: those of `check`, and those of `check --large`.

#include <fmt/format.h>

#include <set>

#include "core/files/case_file.hpp"
#include "ops/declared/operation.hpp"

namespace tensorvet::declared {
namespace {

constexpr int64_t kEdges[] = {0,   1,   2,   3,   4,   5,    7,    8,    9,    15,
                              16,  17,  31,  32,  33,  63,   64,   65,   127,  128,
                              129, 255, 256, 257, 513, 1023, 1024, 1025, 2049, 4097};
constexpr int64_t kMaxSteps = 1 << 26;
constexpr int64_t kLimit32 = int64_t{1} << 31;

struct NamedLayout {
  std::string_view name;
  void (*apply)(Arrangement&);
};

constexpr NamedLayout kLayouts[] = {
    {"offset", [](Arrangement& a) { a.lead = 1; }},
    {"null-strides", [](Arrangement& a) { a.null_strides = true; }},
    {"outer-gaps", [](Arrangement& a) { a.axes.front().gap = 1; }},
    {"inner-gaps", [](Arrangement& a) { a.axes.back().gap = 1; }},
    {"transposed", [](Arrangement& a) { a.axes.front().depth = 1; }},
    {"outer-reversed", [](Arrangement& a) { a.axes.front().reversed = true; }},
    {"inner-reversed", [](Arrangement& a) { a.axes.back().reversed = true; }},
    {"outer-broadcast", [](Arrangement& a) { a.axes.front().stride = 0; }},
    {"inner-broadcast", [](Arrangement& a) { a.axes.back().stride = 0; }}};

/// Collects cases, each with values that follow from its id alone.
class Collector {
 public:
  Collector(const Operation& op, const Declaration& declaration, const Outline& smallest)
      : op_(op), declaration_(declaration), smallest_(smallest) {}

  /// Calls `visit(outline, label)` for each dtype of each input, with a few entries on each axis.
  template <class Visit>
  void for_each_dtype(Visit visit) const {
    Outline base = smallest_;
    for (size_t i = 0; i < declaration_.axes.size(); ++i) {
      const Axis& axis = declaration_.axes[i];
      try_extent(base, i, axis.fit(base.variables[i] + (i % 2 == 0 ? 2 : 1) * axis.step));
    }
    visit(base, std::string());
    for (size_t i = 0; i < declaration_.inputs.size(); ++i) {
      const Operand& input = declaration_.inputs[i];
      for (size_t k = 1; input.has_dtype_choice() && k < input.dtypes.size(); ++k) {
        Outline other = base;
        other.set_dtype(i, input.dtypes[k]);
        visit(other, fmt::format("{}-{}/", input.name, name_of(input.dtypes[k])));
      }
    }
  }

  /// With the other axes as they are, or else as small as they can be, or else as large as this
  /// one.
  std::optional<Outline> with_extent(Outline outline, size_t axis, int64_t extent) const {
    if (try_extent(outline, axis, extent)) return outline;
    std::copy_n(smallest_.variables.begin(), kMaxAxes, outline.variables.begin());
    if (try_extent(outline, axis, extent)) return outline;
    for (size_t i = 0; i < declaration_.axes.size(); ++i) {
      Outline both = outline;
      both.variables[i] = declaration_.axes[i].fit(extent);
      if (try_extent(both, axis, extent)) return both;
    }
    return std::nullopt;
  }

  std::optional<Case> make(const std::string& label, const Outline& outline,
                           Scale scale = Scale::kUnit, const Outline::Layout& layout = {}) const {
    if (!outline.size()) return std::nullopt;
    SeededChoices choices = choices_for(label);
    return outline.call(op_, choices, scale, layout);
  }

  void add(const std::string& label, std::optional<Case> c) {
    if (!c || !op_.beyond_limits(*c).empty() || !labels_.insert(label).second) return;
    c->id = fmt::format("{}/{}", op_.name(), label);
    cases_.push_back(std::move(*c));
  }
  void add(const std::string& label, const Outline& outline, Scale scale = Scale::kUnit,
           const Outline::Layout& layout = {}) {
    add(label, make(label, outline, scale, layout));
  }
  /// With one input arranged by `change`.
  void add_arranged(const std::string& label, const Outline& outline, size_t which,
                    const std::function<void(Arrangement&, const Dims&, DType)>& change) {
    add(label, outline, Scale::kUnit, [&](size_t input, const Dims& shape, DType dtype) {
      Arrangement arrangement(shape.size());
      if (input == which && !shape.empty()) change(arrangement, shape, dtype);
      return arrangement;
    });
  }

  static SeededChoices choices_for(const std::string& label) {
    return SeededChoices(std::stoul(digest_of(label), nullptr, 16));
  }
  std::vector<Case> take() { return std::move(cases_); }

 private:
  bool try_extent(Outline& outline, size_t axis, int64_t extent) const {
    Outline other = outline;
    other.variables[axis] = extent;
    const std::optional<Outline::Size> size = other.size();
    if (!size || size->bytes > kMaxCallBytes ||
        product_of_axes(declaration_, other.variables) > kMaxSteps) {
      return false;
    }
    outline = std::move(other);
    return true;
  }

  const Operation& op_;
  const Declaration& declaration_;
  const Outline& smallest_;
  std::set<std::string> labels_;
  std::vector<Case> cases_;
};

void add_extents(Collector& cases, const Declaration& declaration, const Outline& base,
                 const std::string& prefix) {
  for (size_t i = 0; i < declaration.axes.size(); ++i) {
    const Axis& axis = declaration.axes[i];
    Dims extents(std::begin(kEdges), std::end(kEdges));
    extents.insert(extents.end(), axis.also.begin(), axis.also.end());
    if (axis.max <= 1 << 14) extents.push_back(axis.max);
    for (const int64_t wish : extents) {
      const std::string label = fmt::format("{}{}-{}", prefix, axis.name, axis.fit(wish));
      std::optional<Outline> outline = cases.with_extent(base, i, axis.fit(wish));
      if (!outline) continue;
      cases.add(label, *outline);
      if (wish % 32 == 1) cases.add(label + "-spikes", *outline, Scale::kSpikes);
      // Once more with other attributes, and values on which a sum grows.
      SeededChoices choices = Collector::choices_for(label);
      for (size_t k = 0; k < declaration.attributes.size(); ++k) {
        outline->set_attribute(k, choices.below(declaration.attributes[k].values.size()));
      }
      cases.add(label + "-positive", *outline, Scale::kPositive);
    }
  }
}

void add_breaches(Collector& cases, const Declaration& declaration, const Outline& base,
                  const std::string& prefix) {
  constexpr std::string_view kWhat[] = {"", "", "rank", "dtype", "extent", "value"};
  for (const Breach& breach : breaches_of(declaration)) {
    for (const bool upward : {false, true}) {
      const std::string label =
          fmt::format("{}invalid-{}-{}{}-{}", prefix, declaration.inputs[breach.input].name,
                      kWhat[static_cast<size_t>(breach.type)],
                      breach.type == Breach::Type::kExtent ? std::to_string(breach.dimension) : "",
                      upward ? "up" : "down");
      SeededChoices choices = Collector::choices_for(label);
      if (const std::optional<Case> valid = cases.make(label, base)) {
        cases.add(label, with_breach(declaration, *valid, breach, upward, choices));
      }
    }
  }
}

/// An outline in which an input is dense, and has elements past 2^31.
std::optional<Outline> vast_outline(const Declaration& declaration, Outline outline, size_t input) {
  constexpr int64_t kWidth = 1024;
  constexpr int64_t kMaxVastSteps = 8 * kLimit32;
  const Operand& operand = declaration.inputs[input];
  std::vector<size_t> axes;
  for (const Expression& extent : operand.shape) {
    for (size_t i = 0; i < declaration.axes.size(); ++i) {
      if ((extent.variables() >> i & 1U) != 0) axes.push_back(i);
    }
  }
  if (axes.empty()) return std::nullopt;
  if (axes.back() != axes[0])
    outline.variables[axes.back()] = declaration.axes[axes.back()].fit(kWidth);
  const auto count_at = [&](int64_t extent) {
    outline.variables[axes[0]] = declaration.axes[axes[0]].fit(extent);
    return checked_count(shape_of(operand, outline.variables).value_or(Dims{0}))
        .value_or(INT64_MAX);
  };
  // A thousandth past the limit, so that whole rows start there.
  int64_t extent = 1024;
  while (extent < Axis::kUnbounded && count_at(extent + extent / 1024) <= kLimit32) extent *= 2;
  const std::optional<Outline::Size> size = outline.size();
  const bool fits = size && size->bytes <= kMaxSpanBytes &&
                    product_of_axes(declaration, outline.variables) <= kMaxVastSteps;
  return fits && count_at(extent + extent / 1024) > kLimit32 ? std::optional(outline)
                                                             : std::nullopt;
}

}  // namespace

std::vector<Case> Declared::suite() const {
  Collector cases(*this, declaration_, smallest_);
  cases.for_each_dtype([&](const Outline& base, const std::string& prefix) {
    add_extents(cases, declaration_, base, prefix);
    for (int scale = 0; scale < kScales; ++scale) {
      cases.add(fmt::format("{}values-{}", prefix, scale), base, static_cast<Scale>(scale));
    }
    for (size_t i = 0; i < declaration_.attributes.size(); ++i) {
      for (size_t k = 0; k < declaration_.attributes[i].values.size(); ++k) {
        Outline other = base;
        other.set_attribute(i, k);
        cases.add(fmt::format("{}attribute-{}-{}", prefix, declaration_.attributes[i].name, k),
                  other);
      }
    }
    for (size_t i = 0; i < declaration_.inputs.size(); ++i) {
      for (const NamedLayout& layout : kLayouts) {
        cases.add_arranged(fmt::format("{}{}-{}", prefix, declaration_.inputs[i].name, layout.name),
                           base, i, [&](Arrangement& a, const Dims&, DType) { layout.apply(a); });
      }
    }
    add_breaches(cases, declaration_, base, prefix);
  });
  return cases.take();
}

std::vector<Case> Declared::large_cases(const Aim& aim) const {
  Collector cases(*this, declaration_, smallest_);
  std::set<size_t> has_vast;
  std::set<Variables> vast_sizes;
  cases.for_each_dtype([&](const Outline& base, const std::string& dtype) {
    const std::string prefix = "large/" + dtype;
    for (size_t i = 0; i < declaration_.axes.size(); ++i) {
      const int64_t extent = declaration_.axes[i].fit((1 << 16) + 1);
      Outline narrow = base;
      std::copy_n(smallest_.variables.begin(), kMaxAxes, narrow.variables.begin());
      if (const std::optional<Outline> outline = cases.with_extent(narrow, i, extent)) {
        cases.add(fmt::format("{}{}-{}", prefix, declaration_.axes[i].name, extent), *outline);
      }
    }
    for (size_t i = 0; i < declaration_.inputs.size(); ++i) {
      const Operand& input = declaration_.inputs[i];
      for (size_t axis = 0; axis <= input.shape.size(); ++axis) {
        const bool leads = axis == input.shape.size();
        const auto spread = [&](Arrangement& a, const Dims& shape, DType type) {
          // Past the limit in elements where the span allows it, and otherwise in bytes.
          const int64_t distance = (size_of(type) <= 4 ? kLimit32 : kLimit32 / 2) + 1;
          if (leads) a.lead = distance;
          if (!leads && shape[axis] > 1) a.axes[axis].stride = distance / (shape[axis] - 1) + 1;
        };
        cases.add_arranged(
            prefix + input.name + (leads ? "-offset" : fmt::format("-stride{}", axis)), base, i,
            spread);
      }
      // These take seconds and gigabytes, so each input gets one, in the first dtype that is taken.
      Outline plain = base;
      std::copy_n(smallest_.variables.begin(), kMaxAxes, plain.variables.begin());
      const std::optional<Outline> vast =
          has_vast.contains(i) ? std::nullopt : vast_outline(declaration_, plain, i);
      std::optional<Case> c = vast ? cases.make(input.name, *vast) : std::nullopt;
      if (!c || !aim.admits(features(*c))) continue;
      has_vast.insert(i);
      if (vast_sizes.insert(vast->variables).second)
        cases.add(prefix + input.name + "-dense", std::move(c));
    }
  });
  std::vector<Case> all = cases.take();
  std::erase_if(
      all, [&](const Case& c) { return aim.wanted.any() && (features(c) & aim.wanted).none(); });
  return all;
}

}  // namespace tensorvet::declared
