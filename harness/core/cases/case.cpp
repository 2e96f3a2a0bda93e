#include "core/cases/case.hpp"

#include <algorithm>

namespace tensorvet {

void Attributes::erase(std::string_view name) {
  std::erase_if(items_, [&](const Attribute& item) { return item.name == name; });
}

void Attributes::put(Attribute attribute) {
  constexpr size_t kUsualCount = 5;
  items_.reserve(kUsualCount);
  if (items_.empty() || items_.back().name < attribute.name) {
    return items_.push_back(std::move(attribute));
  }
  const auto at = std::find_if(items_.begin(), items_.end(),
                               [&](const Attribute& item) { return item.name >= attribute.name; });
  if (at != items_.end() && at->name == attribute.name) {
    *at = std::move(attribute);
  } else {
    items_.insert(at, std::move(attribute));
  }
}

}  // namespace tensorvet
