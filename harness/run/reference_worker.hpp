#pragma once

#include "core/verdicts/reference.hpp"
#include "run/settings.hpp"

namespace tensorvet {

/// The run's reference, in a worker of its own. If the run has none, a second copy of the
/// implementation `own` stands in, and starts at its first call. Throws SetupError.
std::shared_ptr<Reference> make_reference(const Target& own, const Hello& own_hello,
                                          const Settings& settings,
                                          const std::function<bool()>& cancelled);

}  // namespace tensorvet
