#include "core/verdicts/tolerance.hpp"

#include <cmath>
#include <cstring>

namespace tensorvet {
namespace {

/// Roundings that any result may collect, in a few steps and in library functions.
constexpr double kFewRoundings = 32;
/// Roundings to 16 bits on the way, as of the weights of attention. A sum collects far more.
constexpr double kHalfRoundings = 4;
/// Roundings of a number that cancels inside the kernel, as the 1 in 1 + erf(x) does.
constexpr double kCancelledRoundings = 8;
/// The reference's own error in float32 is one sample of what an order of operations can give.
constexpr double kOwnErrorFactor = 4;
/// Most results that are not right at once are after so many draws.
constexpr int kFirstDraws = 2;

double rounding_of(DType dtype) { return std::ldexp(1.0, -precision_of(component_of(dtype))); }

/// What the outputs of one case share.
struct Question {
  const Case& c;
  std::shared_ptr<Reference> reference;
  bool native;
  std::vector<Dims> shapes;
  std::shared_ptr<Reference::Answer> answer;
};

class ReferenceOracle final : public ElementOracle {
 public:
  ReferenceOracle(std::shared_ptr<Question> question, size_t output, DType dtype,
                  std::optional<Tolerance> given)
      : question_(std::move(question)),
        output_(output),
        dtype_(dtype),
        real_(is_float(component_of(dtype))),
        given_(given) {}

  void accept(int64_t element, int component, Acceptable& out) override {
    const int64_t index = element * components_of(dtype_) + component;
    out.free = !is_answered();
    if (out.free) return;
    widen(Reference::kAllDraws);
    const Number centre = value_in(question_->answer->outputs, index);
    const double radius = radius_at(static_cast<double>(centre));
    out.free = is_free(static_cast<double>(centre), radius);
    if (out.free) return;
    out.allow(centre - radius, centre + radius, {});
    // An integer that is rounded from a float may differ between float32 and float64.
    if (real_ || given_ || question_->answer->narrow.empty()) return;
    out.allow(value_in(question_->answer->narrow, index));
  }

  /// The radius only grows with the draws, so what passes with few of them passes with all.
  Screened screen(const std::byte* values, int64_t step, int64_t end) override {
    const Output* const expected = output();
    if (!expected) return {end - step, end - step};
    if (step == 0 && dtype_of(expected->dtype) == dtype_ && is_plainly_finite(expected->values) &&
        std::memcmp(values, expected->values.data(), expected->values.size()) == 0) {
      return {end, 0};
    }
    if (!is_answered() || is_complex(dtype_)) return {};
    if (given_values_.empty()) {
      given_values_ = components_in(dtype_, {values, static_cast<size_t>(end) * size_of(dtype_)});
    }
    Screened passed;
    for (auto i = static_cast<size_t>(step); i < given_values_.size();) {
      const double radius = radius_at(centres_[i]);
      const bool free = is_free(centres_[i], radius);
      // A double does not hold every integer past 2^53.
      const bool near = std::fabs(given_values_[i] - centres_[i]) <= radius &&
                        (real_ || std::fabs(centres_[i]) < 0x1p53);
      if (free || near) {
        passed.free += free;
        ++passed.count;
        ++i;
      } else if (!widen(kFirstDraws)) {
        break;
      }
    }
    return passed;
  }

 private:
  /// The reference's. Null if there is none.
  const Output* output() {
    Question& question = *question_;
    if (!question.reference) return nullptr;
    if (!question.answer) question.answer = question.reference->answer(question.c, question.shapes);
    return question.answer->outputs.empty() ? nullptr : &question.answer->outputs[output_];
  }

  /// Whether no element is free, as far as that is quick to tell.
  bool is_plainly_finite(const Bytes& values) const {
    if (dtype_ != DType::kFloat32) return !real_;
    bool finite = true;
    for (size_t at = 0; at < values.size(); at += sizeof(float)) {
      float value = 0;
      std::memcpy(&value, &values[at], sizeof value);
      finite &= std::isfinite(value);
    }
    return finite;
  }

  bool is_answered() {
    if (!centres_.empty()) return true;
    if (!output()) return false;
    centres_ = values_in(question_->answer->outputs);
    highest_ = static_cast<double>(highest_of(dtype_));
    lowest_ = static_cast<double>(lowest_of(dtype_));
    if (given_) {
      absolute_ = given_->atol;
      relative_ = given_->rtol;
    } else if (real_) {
      for (const double centre : centres_) {
        if (std::fabs(centre) <= highest_) largest_ = std::max(largest_, std::fabs(centre));
      }
      relative_ = 2 * rounding_of(dtype_);
      absolute_ = error_for({});
    }
    return true;
  }

  /// As components of this output's dtype, whichever the reference has given.
  std::vector<double> values_in(const std::vector<Output>& outputs) const {
    const Output& output = outputs[output_];
    const DType dtype = dtype_of(output.dtype).value();
    if (is_complex(dtype) == is_complex(dtype_)) return components_in(dtype, output.values);
    std::vector<double> values(static_cast<size_t>(count_of(output.shape) * components_of(dtype_)));
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<double>(value_in(outputs, static_cast<int64_t>(i)));
    }
    return values;
  }

  Number value_in(const std::vector<Output>& outputs, int64_t index) const {
    const Output& output = outputs[output_];
    const DType dtype = dtype_of(output.dtype).value();
    const int64_t part = index % components_of(dtype_);
    if (part >= components_of(dtype)) return 0;
    return load(dtype, output.values.data(),
                index / components_of(dtype_) * components_of(dtype) + part);
  }

  /// One rounding of the kernel's arithmetic.
  double rounding() const {
    double coarsest = std::min(rounding_of(dtype_), 0x1p-24);
    for (const Tensor& tensor : question_->c.inputs) {
      if (component_of(tensor.dtype) == DType::kFloat32 || is_half(tensor.dtype))
        coarsest = 0x1p-24;
    }
    return question_->native ? std::max(coarsest, half_rounding(question_->c)) : coarsest;
  }

  /// No sum has more terms than the largest input has elements.
  double terms() const {
    int64_t most = 1;
    for (const Tensor& tensor : question_->c.inputs) most = std::max(most, count_of(tensor.shape));
    return static_cast<double>(most);
  }

  /// A sum from left to right of n equal terms can be off by n / 2 roundings, and no other order by
  /// more.
  double error_for(Reference::Sensitivity sensitivity) const {
    const double unit = std::max(largest_, sensitivity.coarse);
    return std::max(unit, sensitivity.fine) * (kFewRoundings + terms() / 2) * rounding() +
           unit * kHalfRoundings * half_rounding(question_->c);
  }

  /// The error from numbers that cancel where no change of an input shows it. They are taken to be
  /// as large as 1, or as the product of two inputs.
  double cancellation() const {
    std::vector<double> sizes{1, 1};
    for (const Tensor& tensor : question_->c.inputs) sizes.push_back(largest_magnitude(tensor));
    std::ranges::sort(sizes, std::greater());
    const double added = std::max(1.0, terms() / static_cast<double>(centres_.size()));
    // A reduction may round its sum to 16 bits before it goes on, as to log(1 + tiny).
    return kCancelledRoundings * rounding() * sizes[0] * sizes[1] * std::sqrt(added) +
           (added >= 2 ? 2 * half_rounding(question_->c) : 0);
  }

  /// Takes so many draws into account. Returns whether that is more than before.
  bool widen(int draws) {
    if (given_ || draws <= draws_) return false;
    draws_ = draws;
    Reference::Answer& answer = *question_->answer;
    question_->reference->measure(question_->c, answer, draws);
    if (!real_) return true;
    const double own_error =
        answer.narrow.empty() ? 0
                              : largest_difference(answer.narrow[output_], answer.outputs[output_]);
    absolute_ =
        error_for(answer.sensitivity[output_]) + kOwnErrorFactor * own_error + cancellation();
    // The step between the smallest numbers of float16. Those of the other types are negligible.
    if (dtype_ == DType::kFloat16) absolute_ += 0x1p-24;
    return true;
  }

  double radius_at(double centre) const { return absolute_ + relative_ * std::fabs(centre); }

  /// Whether the reference is not finite there, or a right result may not fit the dtype.
  bool is_free(double centre, double radius) const {
    const double margin = real_ ? radius : 0;
    return !(centre + margin <= highest_ && centre - margin >= lowest_);
  }

  std::shared_ptr<Question> question_;
  size_t output_;
  DType dtype_;
  bool real_;
  std::optional<Tolerance> given_;
  std::vector<double> centres_;
  std::vector<double> given_values_;
  double lowest_ = 0;
  double highest_ = 0;
  double largest_ = 0;
  int draws_ = 0;
  /// The radius around a centre is the first, plus the second times its magnitude.
  double absolute_ = 0;
  double relative_ = 0;
};

}  // namespace

void compare_with_reference(std::vector<ExpectedOutput>& outputs, const Case& c,
                            const Policy& policy,
                            std::span<const std::optional<Tolerance>> tolerances) {
  const auto question = std::make_shared<Question>(
      Question{c, policy.reference, policy.precision == Precision::kNative});
  for (size_t i = 0; i < outputs.size(); ++i) {
    question->shapes.push_back(outputs[i].shape);
    outputs[i].elements =
        std::make_unique<ReferenceOracle>(question, i, outputs[i].dtype, tolerances[i]);
  }
}

}  // namespace tensorvet
