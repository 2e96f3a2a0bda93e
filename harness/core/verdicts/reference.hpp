#pragma once

// A generic operation has no oracle of its own. Its results are compared with those of a reference:
// another implementation, or else the same one on dense copies of the inputs.

#include <deque>
#include <functional>
#include <map>
#include <unordered_map>
#include <utility>

#include "core/operation.hpp"

namespace tensorvet {

class Reference {
 public:
  struct Source {
    /// What the user wrote. Empty if it is the implementation under test.
    std::string name;
    /// Makes the calls, and gives an observation for each.
    std::function<std::vector<Observation>(std::span<const Case* const>)> call;
    /// Whether a valid call lies inside what it declares.
    std::function<bool(const Case&)> covers;
    /// Whether it takes float64 also where the operation does not.
    std::function<bool(const Operation&)> takes_float64;
  };

  /// How far floats are widened for a call. 16-bit types become float32 in the second.
  enum class Width : uint8_t { kFloat64, kFloat32, kOwn };

  /// The most that an element has moved, over the relative change of the inputs.
  struct Sensitivity {
    /// To several roundings of the inputs' own type, so that a result which is about to jump does.
    double coarse = 0;
    /// To less than a rounding of float32, which shows a slope that soon levels off.
    double fine = 0;
  };

  /// What the reference gives for one case. Only measure() fills in the rest.
  struct Answer {
    /// Empty if it has given none.
    std::vector<Output> outputs;
    Width width = Width::kOwn;
    /// How many calls with changed inputs have been made.
    int draws = 0;
    /// For each output.
    std::vector<Sensitivity> sensitivity;
    /// What it gives in float32, if `outputs` come from float64.
    std::vector<Output> narrow;
  };

  /// A case with more elements in its inputs, or in one output, is not compared.
  static constexpr int64_t kMaxElements = kMaxWholeOutput;
  static constexpr int kAllDraws = 16;

  explicit Reference(Source source) : source_(std::move(source)) {}

  bool is_itself() const { return source_.name.empty(); }

  /// Asks about many cases at once, which is much faster than one by one. They must stay where they
  /// are while this lives.
  class Batch {
   public:
    Batch(Reference& reference, std::span<const Case* const> cases) : reference_(reference) {
      reference.prepare(cases);
    }
    Batch(const Batch&) = delete;
    ~Batch() { reference_.prepared_.clear(); }

   private:
    Reference& reference_;
  };

  /// Of a valid case, whose outputs must have these shapes. Throws SetupError if another
  /// implementation gives none.
  std::shared_ptr<Answer> answer(const Case& c, const std::vector<Dims>& shapes);
  /// Makes any call as it is.
  Observation call(const Case& c) const {
    const Case* const one = &c;
    return source_.call({&one, 1})[0];
  }
  /// Brings an answer up to so many draws.
  void measure(const Case& c, Answer& answer, int draws) const;

  /// A call that the implementation has failed as its own reference, which needs a verdict.
  struct Failure {
    Case c;
    Observation seen;
  };
  std::vector<Failure> take_failed() { return std::exchange(failed_, {}); }

 private:
  struct Attempt {
    Width width;
    Observation seen;
  };

  void prepare(std::span<const Case* const> cases);
  std::optional<Case> call_for(const Case& c, Width width) const;
  Width first_width(const Operation& op) const;
  Answer ask(const Case& c, const std::vector<Dims>& shapes);
  std::vector<std::vector<Output>> try_calls(std::span<const Case> calls) const;
  void draw(const Case& c, std::vector<Output> centre, int first, int end, Answer& answer) const;

  Source source_;
  /// That of each operation's first answer.
  std::map<const Operation*, Width> widths_;
  std::unordered_map<const Case*, Attempt> prepared_;
  /// Triage judges one case several times in a row.
  std::deque<std::pair<Case, std::shared_ptr<Answer>>> recent_;
  std::vector<Failure> failed_;
};

/// How a reference is called. As its own, an implementation gets the other poison, and
/// its emulated threads another order.
inline Placement reference_placement(bool itself) {
  return {
      .other_poison = itself, .other_order = itself, .guards_heap = false, .of_reference = !itself};
}

/// The largest finite magnitude among the elements of a tensor, or a bound on it.
double largest_magnitude(const Tensor& tensor);
/// One rounding of the coarsest 16-bit float among the inputs, relative. 0 if there is none.
double half_rounding(const Case& c);
/// The largest finite one between the components of two outputs that have values.
double largest_difference(const Output& a, const Output& b);
/// The components of an output, which must be of a dtype that has values.
std::vector<double> components_in(DType dtype, std::span<const std::byte> values);

}  // namespace tensorvet
