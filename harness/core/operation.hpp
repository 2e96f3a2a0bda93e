#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "core/cases/aim.hpp"
#include "core/cases/choices.hpp"
#include "core/cases/exchange.hpp"
#include "core/verdicts/mistake.hpp"
#include "core/verdicts/observation.hpp"
#include "core/verdicts/oracle.hpp"
#include "core/verdicts/policy.hpp"

namespace tensorvet {

struct Picture;
struct Verdict;

struct AttributeSpec {
  enum class Type : uint8_t { kInteger, kText, kBoolean };
  std::string_view name;
  Type type;
  /// If set, a file may give the text as a list of integers, which this then joins.
  char joiner = 0;
};

/// What the runner must know to make a call, beyond the case itself.
struct CallPlan {
  Offer offer;
  /// Set if the output is a managed tensor that the implementation hands over.
  std::optional<Demand> demand;
  int64_t output_bytes = 0;
  /// Roughly the elements that must be read. Time limits grow with it.
  int64_t work = 0;
  /// Set if the first input is large, and the outputs depend on these parts of it alone. Only they
  /// get memory, and the rest reads as zeros.
  std::optional<Runs> backed;
  /// What going through that rest adds to the work.
  int64_t sweep_work = 0;

  /// The attributes then shape the exchange, and a Python function does not get them.
  bool is_exchange() const { return offer.is_made() || demand; }
};

/// An element of one of an operation's outputs, by its row-major index.
struct ElementRef {
  size_t output = 0;
  int64_t index = 0;
};

/// Runs cases, and says whether one fails as the finding at hand does. Nothing if none could run.
using FailsAlike = std::function<std::optional<bool>(const std::vector<Case>&)>;

/// Makes a simpler case when asked: most are never needed, and large ones cost time to build.
using Step = std::function<Case()>;

/// All that the harness knows about one operation.
class Operation {
 public:
  struct Spec {
    std::string_view name;
    std::vector<std::string_view> inputs;
    std::vector<AttributeSpec> attributes;
    /// An implementation is given these where the case has none of that name.
    Attributes always_given;
    std::vector<std::string_view> outputs{"output"};
    /// For each output, the input whose values it is made from.
    std::vector<size_t> sources{0};
    std::vector<const Rule*> rules;
    /// The one of them against crashes, hangs and stray accesses.
    const Rule* safety = nullptr;
    /// The one that only Precision::kStrict applies, if any.
    const Rule* precision = nullptr;
    std::vector<Feature> features;
    /// The rules that any plain case exercises. They do not explain a crash.
    std::vector<const Rule*> plain_rules;
    /// If set, the rule that a wrong value in each output breaks where no feature says more.
    std::vector<const Rule*> output_rules;
    /// Whether each output is the gradient of the input at its place, and so has its indices.
    bool gives_gradients = false;
    /// Whether inputs are descriptors without data.
    bool descriptors_only = false;
    /// Whether the output is one bool, which case files call `result`.
    bool predicate = false;
    /// Its share of the generated cases.
    unsigned weight = 1;
    /// The names of the numbers that sizes_of() gives. Known-failure lists store them.
    std::vector<std::string_view> size_names;
    /// The keys of the features by which kernels are commonly limited, the likeliest first.
    std::vector<std::string_view> limit_keys;
    /// The features under those keys that only invalid cases have.
    std::vector<std::string_view> always_invalid;
    /// The keys of the features for which a report says who takes each value.
    std::vector<std::string_view> surveyed_keys;
  };

  explicit Operation(Spec spec);
  virtual ~Operation() = default;

  const Spec& spec() const { return spec_; }
  std::string_view name() const { return spec_.name; }

  /// The oracle.
  Expectation expect(const Case& c, const Policy& policy = {}) const { return oracle(c, policy); }
  virtual CallPlan plan(const Case& c) const = 0;
  /// The features of a case; with an `element`, only of what leads to that output element.
  virtual FeatureSet features(const Case& c, std::optional<ElementRef> element = {}) const = 0;
  /// Why a well-formed case is past what the harness can run. Empty if it is not.
  virtual std::string beyond_limits(const Case&) const { return {}; }

  virtual Case generate(Choices& choices, const Aim& aim) const = 0;
  /// A case that stale state left by `previous` would get wrong: the same shapes, otherwise new.
  virtual Case follow(const Case& previous, Choices& choices, const Aim& aim) const = 0;
  /// The very same call with other values in its tensors.
  virtual Case refill(const Case& c, Choices& choices) const { return follow(c, choices, {}); }

  /// A case with a vast input of which little is backed, if the operation has such and the draw
  /// gives one.
  virtual std::optional<Case> generate_vast(Choices&, const Aim&) const { return std::nullopt; }
  /// Cases past the limits of 16 and 32 bits, for every kind of call that the aim allows.
  virtual std::vector<Case> large_cases(const Aim&) const { return {}; }
  /// For a case with a vast input of which little is backed: the same call on one of some
  /// megabytes. It shows cheaply whether an implementation goes through all of that input.
  virtual std::optional<Case> rehearsal(const Case&) const { return std::nullopt; }

  /// Cases one step simpler, the biggest steps first. Those that are no simpler get filtered out.
  /// The steps borrow `c`.
  virtual std::vector<Step> simplify(const Case& c) const = 0;
  /// The least part of a case that leads to one output element, where the operation can tell.
  virtual std::optional<Case> isolated(const Case&, ElementRef) const { return std::nullopt; }
  /// The same kind of case with other values, for when a failure hangs on a coincidence.
  virtual std::optional<Case> redraw(const Case&, Choices&) const { return std::nullopt; }
  /// Of the features of a shrunk case, those that its failure really needs.
  virtual FeatureSet generalize(const Case&, const FeatureSet& features, const FailsAlike&) const {
    return features & triggers();
  }

  /// The extents that a failure may depend on more exactly than features can say. 1 for those that
  /// the case lacks.
  virtual Dims sizes_of(const Case&) const { return {}; }
  /// The case with one of those changed, if it has that one.
  virtual std::optional<Case> resized(const Case&, size_t /*which*/, int64_t /*size*/) const {
    return std::nullopt;
  }

  /// The rule that a shrunk failure breaks, where the features that it `needs` point to another.
  virtual const Rule* rule_broken(const Case&, const Verdict&, const FeatureSet& /*needs*/) const {
    return nullptr;
  }

  /// The rule that a failure breaks whatever the case, if what was observed tells one.
  virtual const Rule* rule_of(const Observation&) const { return nullptr; }

  virtual std::span<const Mistake> mistakes() const { return {}; }
  /// Whether an implementation that is right but for this mistake may do what was observed.
  virtual bool explains(const Mistake&, const Case&, const Observation&, const Policy&) const {
    return false;
  }
  /// The case that an implementation with this mistake takes `c` for.
  virtual Case as_taken(const Mistake&, const Case& c) const { return c.bare(); }
  /// A fresh case like `finding`, on which `suspect` would show and other mistakes would differ.
  virtual std::optional<Case> test_of(const Mistake& /*suspect*/, const Case& /*finding*/,
                                      const Draw&) const {
    return std::nullopt;
  }

  /// Adds pictures of how an output element comes about. Reports draw the inputs' memory anyway.
  virtual void illustrate(const Case&, std::optional<ElementRef>, std::vector<Picture>&) const {}
  /// Its ONNX operator, if any. That has the same inputs and attributes, apart from `opset`.
  virtual std::string_view onnx_type() const { return {}; }
  /// The call with an `opset`, and without the attributes that ONNX lacks.
  virtual Case in_onnx_terms(const Case& c) const { return c.bare(); }

  const FeatureSet& triggers() const { return triggers_; }
  const FeatureSet& sizes() const { return sizes_; }
  FeatureSet features_about(Feature::Aspect aspect) const;
  /// The rule of the highest-ranking feature that has one.
  const Rule& rule_for(const FeatureSet& features) const;
  std::vector<std::string> names_of(const FeatureSet& features) const;
  std::optional<size_t> feature_named(std::string_view name) const;

 private:
  virtual Expectation oracle(const Case& c, const Policy& policy) const = 0;

  Spec spec_;
  FeatureSet triggers_;
  FeatureSet sizes_;
};

using Operations = std::span<const Operation* const>;

/// Visits the attributes that an implementation is given, in the order of their names.
template <class Visit>
void for_each_given(const Case& c, Visit visit) {
  const std::vector<Attribute>& always = c.op->spec().always_given.items();
  auto next = always.begin();
  for (const Attribute& attribute : c.attributes.items()) {
    for (int order = 0; next != always.end() && (order = next->name.compare(attribute.name)) <= 0;
         ++next) {
      if (order < 0) visit(*next);
    }
    visit(attribute);
  }
  std::for_each(next, always.end(), visit);
}
Attributes given_attributes(const Case& c);

const Operation* operation_named(Operations operations, std::string_view name);
const Rule* rule_named(Operations operations, std::string_view id);

}  // namespace tensorvet
