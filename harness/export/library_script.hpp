#pragma once

#include "export/reproducer.hpp"
#include "export/snippets.hpp"

namespace tensorvet {

/// A short script in a library's own API, which fails while the fault is there. `snippets` has the
/// common ones, and a function named for each operation.
std::string to_library_script(const Reproducer& reproducer, const Snippets& snippets);

}  // namespace tensorvet
