#pragma once

#include <string>
#include <string_view>

namespace tensorvet {

/// A kind of slip whose results an operation can work out.
struct Mistake {
  /// Unique in its operation. Known-failure lists store it, so it never changes.
  std::string key;
  /// The family, as results name it.
  std::string_view id;
  std::string text;
};

}  // namespace tensorvet
