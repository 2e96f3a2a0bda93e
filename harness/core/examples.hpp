#pragma once

// An operation may know nothing of its calls but examples of valid ones. Its cases then name their
// own tensors and attributes. One that is no example may be refused, and must be safe.

#include "core/verdicts/verdict.hpp"

namespace tensorvet {

/// A valid call, and what is known of the ways to change it.
struct ExampleCall {
  /// A version of the operation in which the call can be spelt.
  struct Version {
    Attribute attribute;
    /// Whether the example's `expect` surely holds there.
    bool means_the_same = true;
  };
  /// Inputs and outputs that share a dtype, and the dtypes that they may have.
  struct TypeGroup {
    std::vector<std::string> names;
    std::vector<DType> dtypes;
  };

  Case c;
  /// Its own, and then the older ones.
  std::vector<Version> versions;
  std::vector<TypeGroup> types;
  /// The inputs and outputs that a call may leave out.
  std::vector<std::string> optional;
  /// Values that the attributes of its operation may take.
  std::vector<Attribute> choices;
  /// It comes with inputs and without outputs, as the test of a crash does.
  bool may_be_refused = false;
};

/// Where a result differs from a reference's.
struct Disagreement {
  size_t output = 0;
  /// What the reference gives for that output.
  Output other;
  /// Set if the two have the same shape and dtype.
  std::optional<int64_t> element;
  /// The reference's answer as a case's `expect`. Empty if it is too large, or cannot be written.
  std::vector<LiteralOutcome> record;
};

/// The optional part of an operation whose Spec has `from_examples`.
struct FromExamples {
  virtual ~FromExamples() = default;

  /// They borrow the case.
  virtual std::vector<std::string_view> input_names(const Case&) const { return {}; }
  virtual std::vector<std::string_view> output_names(const Case&) const { return {}; }
  /// The verdict on a call that has safely returned, unless the case's `expect` is to decide.
  virtual std::optional<Verdict> compare(const Case&, const Observation&, const Policy&) const {
    return std::nullopt;
  }
};

}  // namespace tensorvet
