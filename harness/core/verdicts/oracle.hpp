#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "core/cases/case.hpp"
#include "core/verdicts/event.hpp"
#include "core/verdicts/rule.hpp"

namespace tensorvet {

/// What one component of one output element may be: anything in one of the ranges.
struct Acceptable {
  struct Range {
    Number low;
    Number high;
    /// The reading of an open rule that alone leads here, if any.
    ReadingRef reading;

    /// A range whose ends are NaN stands for NaN.
    bool contains(Number value) const {
      return std::isnan(low) ? std::isnan(value) : value >= low && value <= high;
    }
  };
  std::vector<Range> ranges;
  /// Anything at all is acceptable.
  bool free = false;
  /// The ranges apply, but are as wide as the values themselves. Counted as free.
  bool loose = false;

  void clear() {
    ranges.clear();
    free = loose = false;
  }
  void allow(Number low, Number high, ReadingRef reading) {
    // In place, since copying a long double that was just written stalls the processor.
    Range& range = ranges.emplace_back();
    range.low = low;
    range.high = high;
    range.reading = reading;
  }
  void allow(Number value) { allow(value, value, {}); }
  bool admits(Number value) const {
    return free || std::ranges::any_of(ranges, [&](const Range& r) { return r.contains(value); });
  }
};

class ElementOracle {
 public:
  virtual ~ElementOracle() = default;
  /// Adds to an empty `out` what the element at a row-major index may be.
  virtual void accept(int64_t element, int component, Acceptable& out) = 0;
  /// How many elements from this one on must all be exactly 0, or any smaller number. This is only
  /// for speed. An oracle that overrides it must not override element_at().
  virtual int64_t zeros_from(int64_t /*element*/) { return 0; }
  /// What screen() has passed.
  struct Screened {
    int64_t count = 0;
    /// Of those, how many were free or loose.
    int64_t free = 0;
  };
  /// Passes elements of an output of real values, in the order of element_at() from `step` up to
  /// `end`, and stops at the first that it cannot pass quickly. It only saves time: each that it
  /// passes must be free, or in a range of accept() that has no reading.
  virtual Screened screen(const std::byte* /*values*/, int64_t /*step*/, int64_t /*end*/) {
    return {};
  }
  /// A permutation of the elements that is cheaper to go through than row-major order.
  virtual int64_t element_at(int64_t step) const { return step; }
};

/// An oracle whose accept() is a function that takes the same arguments.
template <class Accept>
std::unique_ptr<ElementOracle> make_oracle(Accept function) {
  struct Oracle final : ElementOracle {
    explicit Oracle(Accept own) : call(std::move(own)) {}
    void accept(int64_t element, int part, Acceptable& out) override { call(element, part, out); }
    Accept call;
  };
  return std::make_unique<Oracle>(std::move(function));
}

struct Protocol;

struct ExpectedOutput {
  DType dtype = DType::kBool;
  Dims shape;
  /// It borrows the case.
  std::unique_ptr<ElementOracle> elements;

  /// Set if it has a dtype that the harness lacks, an invalid shape, or a place on a device that
  /// the harness cannot read.
  struct Odd {
    DLDataType dtype;
    std::optional<int32_t> device_type;
    /// Whether its elements can be read, and hold the bits of those that `elements` gives.
    bool has_values = false;
  };
  std::optional<Odd> odd;
};

/// What is acceptable for a case as a whole.
struct Expectation {
  /// The classes with which the case may be rejected. None if it must be accepted.
  ErrorSet errors = 0;
  /// One for each of Operation::Spec::outputs. Only their dtypes count if the case must be
  /// rejected.
  std::vector<ExpectedOutput> outputs;

  /// Any refusal and any result is acceptable, as long as the call is safe. `outputs` are then
  /// those of a case that must be rejected.
  bool only_safety = false;

  /// Why it may or must be rejected, in a few words.
  std::string_view reason;
  /// Where both are acceptable, the open rule whose readings are {reject, accept}. If it has more
  /// ways to accept, events tell those apart.
  const Rule* open_rule = nullptr;
  /// Where a refusal only shows that the implementation lacks a feature that it never declared,
  /// that feature's key.
  std::string_view optional_feature;

  /// Null if the call has no events to judge.
  const Protocol* protocol = nullptr;
  /// If there are any, a refusal is acceptable only together with one of these.
  std::vector<Event> refusal_needs;

  static Expectation of(ExpectedOutput only) {
    Expectation expectation;
    expectation.outputs.push_back(std::move(only));
    return expectation;
  }
  bool may_succeed() const { return outputs.front().elements != nullptr; }
};

}  // namespace tensorvet
