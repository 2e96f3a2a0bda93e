#pragma once

#include "run/session.hpp"

namespace tensorvet {

/// A known-failure list for `path` that accepts every finding of a run. Entries that the run was
/// given keep their reasons, and lose the witnesses that no longer hold. If `path` is one of the
/// run's lists, the entries of the others stay where they are.
std::string to_known_list(std::list<Session>& sessions, const std::filesystem::path& path);

}  // namespace tensorvet
