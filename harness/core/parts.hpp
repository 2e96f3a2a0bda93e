#pragma once

// The optional parts of an operation. It derives from those that it has, and overrides what it can
// do better than the default. Callers ask for one with Operation::part().

#include "core/verdicts/picture.hpp"
#include "core/verdicts/verdict.hpp"

namespace tensorvet {

/// Generating a case from another.
struct Variations {
  virtual ~Variations() = default;

  /// A case that stale state left by `previous` would get wrong: the same shapes, otherwise new.
  virtual Case follow(const Case& previous, Choices& choices, const Aim& aim) const {
    return previous.op->generate(choices, aim);
  }
  /// The very same call with other values in its tensors.
  virtual Case refill(const Case& c, Choices& choices) const { return follow(c, choices, {}); }
  /// A case with about the same features, for a failure that shows on only some values.
  virtual std::optional<Case> redraw(const Case&, Choices&) const { return std::nullopt; }
};

/// What `check` runs of an operation that has no files in the built-in suite.
struct OwnSuite {
  virtual ~OwnSuite() = default;

  /// They are the same each time, and each has an id.
  virtual std::vector<Case> suite() const { return {}; }
};

/// Cases past the limits of 16 and 32 bits.
struct LargeCases {
  virtual ~LargeCases() = default;

  /// Some for every kind of call that the aim allows.
  virtual std::vector<Case> large_cases(const Aim&) const { return {}; }
  /// A case with a vast input of which little is backed, if the draw gives one.
  virtual std::optional<Case> generate_vast(Choices&, const Aim&) const { return std::nullopt; }
  /// Such a case with an input of only some megabytes. It shows cheaply whether an implementation
  /// reads the whole input.
  virtual std::optional<Case> scaled_down(const Case&) const { return std::nullopt; }
};

/// The extents that a failure may depend on more exactly than features can say.
struct Sizes {
  virtual ~Sizes() = default;

  /// Known-failure lists store these.
  virtual std::vector<std::string_view> size_names() const { return {}; }
  /// One for each name. A size that the case lacks is 1.
  virtual Dims sizes_of(const Case&) const { return {}; }
  /// The case with one size changed, if it has that one.
  virtual std::optional<Case> resized(const Case&, size_t /*which*/, int64_t /*size*/) const {
    return std::nullopt;
  }
};

/// Runs cases, and says whether one fails as the finding at hand does. Nothing if none could run.
using FailsAlike = std::function<std::optional<bool>(const std::vector<Case>&)>;

/// Narrowing a failure down to the features that it needs and the rule that it breaks.
struct Causes {
  struct OutputRole {
    /// The input whose values it is made from.
    size_t source = 0;
    /// The input that kernels address with the same index, if any.
    std::optional<size_t> indexed_like;
    /// The rule that a wrong value breaks where no feature says more, if any.
    const Rule* rule = nullptr;
  };

  virtual ~Causes() = default;

  virtual OutputRole role_of(size_t /*output*/) const { return {}; }
  /// The least part of a case that leads to one output element, where the operation can tell.
  virtual std::optional<Case> isolated(const Case&, ElementRef) const { return std::nullopt; }
  /// Of the features of a shrunk case, those that its failure really needs.
  virtual FeatureSet generalize(const Case& c, const FeatureSet& features,
                                const FailsAlike&) const {
    return features & c.op->triggers();
  }
  /// What a shrunk case must have in order to fail, for a reader.
  virtual std::vector<std::string> conditions(const Case& c, const FeatureSet& needs) const {
    return c.op->names_of(needs & ~c.op->triggers());
  }
  /// The rule that a failure breaks whatever the case, if the observation alone tells.
  virtual const Rule* rule_of(const Observation&) const { return nullptr; }
  /// The rule that a shrunk failure breaks, if that is not the rule of the features that it
  /// `needs`.
  virtual const Rule* rule_broken(const Case&, const Verdict&, const FeatureSet& /*needs*/) const {
    return nullptr;
  }
};

/// A common programming error, whose results an operation can work out.
struct Mistake {
  /// Unique in its operation. Known-failure lists store it, so it never changes.
  std::string key;
  /// The family, as results name it.
  std::string_view id;
  std::string text;
  /// The rule that it breaks. Null where that depends on the case.
  const Rule* rule = nullptr;
};

/// The decisions behind one fresh case. Cases with the same `shapes` differ only in their values.
struct Draw {
  Choices& shapes;
  Choices& values;
  /// Whether it may leave the finding's rank and attributes, to tell two suspects apart.
  bool wide = false;
};

/// The usual mistakes, which docs/diagnosis.md lists.
struct Diagnoses {
  virtual ~Diagnoses() = default;

  virtual std::span<const Mistake> mistakes() const { return {}; }
  /// Whether an implementation that is right but for this mistake may do what was observed.
  virtual bool explains(const Mistake&, const Case&, const Observation&, const Policy&) const {
    return false;
  }
  /// A fresh case like `finding`, on which `suspect` would show and other mistakes would differ.
  virtual std::optional<Case> test_of(const Mistake& /*suspect*/, const Case& /*finding*/,
                                      const Draw&) const {
    return std::nullopt;
  }
};

/// Pictures of how an output element comes about. Reports draw the inputs' memory anyway.
struct Pictures {
  virtual ~Pictures() = default;

  virtual void illustrate(const Case&, std::optional<ElementRef>, std::vector<Picture>&) const {}
};

}  // namespace tensorvet
