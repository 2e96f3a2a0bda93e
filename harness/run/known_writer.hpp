#pragma once

#include "run/session.hpp"

namespace tensorvet {

/// A known-failure list that accepts every finding of a run. Entries that the run was given keep
/// their reasons, and lose the witnesses that no longer hold.
std::string to_known_list(std::list<Session>& sessions);

}  // namespace tensorvet
