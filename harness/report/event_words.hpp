#pragma once

#include "core/verdicts/event.hpp"
#include "core/verdicts/picture.hpp"

namespace tensorvet {

/// What happened, as words that follow the name of the implementation's operation.
std::string_view to_words(Event event);

/// The events from top to bottom, in a column for each of the two sides. `failure` comes last, if
/// no event is the `culprit`.
Picture timeline(const std::vector<Event>& events, std::optional<Event> culprit,
                 const std::string& failure);

}  // namespace tensorvet
