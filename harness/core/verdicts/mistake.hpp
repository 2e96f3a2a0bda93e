#pragma once

#include "core/verdicts/rule.hpp"

namespace tensorvet {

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

class Choices;

/// The decisions behind one fresh case. Cases with the same `shapes` differ only in their values.
struct Draw {
  Choices& shapes;
  Choices& values;
  /// Whether it may leave the finding's rank and attributes, to tell two suspects apart.
  bool wide = false;
};

}  // namespace tensorvet
