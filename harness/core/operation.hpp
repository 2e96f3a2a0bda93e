#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "core/cases/aim.hpp"
#include "core/cases/choices.hpp"
#include "core/cases/exchange.hpp"
#include "core/verdicts/observation.hpp"
#include "core/verdicts/oracle.hpp"
#include "core/verdicts/policy.hpp"

namespace tensorvet {

struct AttributeSpec {
  /// kAny keeps the type that a file gives it. kReal does too, but takes 1 for 1.0.
  enum class Type : uint8_t { kInteger, kText, kBoolean, kAny, kReal };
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
  /// The extra work of an implementation that reads the whole of that input anyway.
  int64_t sweep_work = 0;
  /// Work that the call may have beyond `work`. Only time limits allow for it.
  int64_t possible_work = 0;
  /// For a generic operation: whether the call may be refused, with an exception of any type.
  bool is_invalid = false;
  /// Whether a number in the call may ask for more work than a test can wait for. Such a call is
  /// then heavy, and no hang.
  bool may_be_heavy = false;

  /// Whether the call hands a managed tensor over. Its attributes then only describe that exchange,
  /// and a Python function does not get them.
  bool is_exchange() const { return offer.is_made() || demand; }
};

/// An element of one of an operation's outputs, by its row-major index.
struct ElementRef {
  size_t output = 0;
  int64_t index = 0;
};

/// Makes a simpler case when asked: most are never needed, and large ones cost time to build.
using Step = std::function<Case()>;

/// What every operation has. It may also derive from any of the optional parts in core/parts.hpp.
class Operation {
 public:
  /// Keys of features, which are the names before the `=`.
  struct FeatureKeys {
    /// Those by which kernels are commonly limited, the likeliest first.
    std::vector<std::string_view> limitable;
    /// The features under those keys that only invalid cases have.
    std::vector<std::string_view> always_invalid;
    /// Those for which a report says which implementations take each value.
    std::vector<std::string_view> surveyed;
  };

  /// It borrows its texts and rules. An operation that is made at run time keeps them in an object
  /// that lives as long as it does.
  struct Spec {
    std::string_view name;
    std::vector<std::string_view> inputs;
    std::vector<AttributeSpec> attributes;
    /// An implementation is given these where the case has none of that name.
    Attributes always_given;
    std::vector<std::string_view> outputs{"output"};
    std::vector<const Rule*> rules;
    /// The rule against crashes, hangs and stray accesses.
    const Rule* safety = nullptr;
    /// The rule that only Precision::kStrict applies, if any.
    const Rule* precision = nullptr;
    std::vector<Feature> features;
    /// The rules that even the plainest case exercises, at least one. A crash is not laid to them.
    std::vector<const Rule*> plain_rules;
    /// Whether it answers a question about descriptors. Its inputs then have no data, and its
    /// output is one bool, which case files call `result`.
    bool predicate = false;
    /// Its share of the generated cases.
    unsigned weight = 1;
    FeatureKeys keys;
    /// The inputs that a call updates. They are the last of `outputs` too.
    std::vector<size_t> in_place;
    /// For a generic operation, which no code of the harness knows: the JSON from which it is made.
    std::string_view declaration;
    /// Whether it has the part FromExamples. It then has no `inputs`, `attributes` or `outputs`
    /// here.
    bool from_examples = false;
  };

  explicit Operation(Spec spec);
  virtual ~Operation() = default;

  const Spec& spec() const { return spec_; }
  std::string_view name() const { return spec_.name; }
  bool is_generic() const { return !spec_.declaration.empty(); }

  virtual Case generate(Choices& choices, const Aim& aim) const = 0;
  /// Why a well-formed case is past what the harness can run. Empty if it is not.
  virtual std::string beyond_limits(const Case&) const { return {}; }
  virtual CallPlan plan(const Case& c) const = 0;
  /// Asks the oracle.
  Expectation expect(const Case& c, const Policy& policy = {}) const { return oracle(c, policy); }
  /// The features of a case; with an `element`, only of what leads to that output element.
  virtual FeatureSet features(const Case& c, std::optional<ElementRef> element = {}) const = 0;
  /// Cases one step simpler, the biggest steps first. Those that are no simpler get filtered out.
  /// The steps borrow `c`.
  virtual std::vector<Step> simplify(const Case& c) const = 0;

  /// An optional part, or that part's defaults if this operation does not derive from it.
  template <class Part>
  const Part& part() const {
    static const Part defaults{};
    const auto* const own = dynamic_cast<const Part*>(this);
    return own ? *own : defaults;
  }

  const FeatureSet& triggers() const { return triggers_; }
  const FeatureSet& size_features() const { return sizes_; }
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

/// One for each of a case's inputs, outputs and attributes. They may borrow the case.
std::vector<std::string_view> input_names(const Case& c);
std::vector<std::string_view> output_names(const Case& c);
std::vector<AttributeSpec> attribute_specs(const Case& c);

const Operation* operation_named(Operations operations, std::string_view name);
const Rule* rule_named(Operations operations, std::string_view id);

}  // namespace tensorvet
