#pragma once

#include "export/reproducer.hpp"
#include "export/snippets.hpp"

namespace tensorvet {

/// A script in a library's own API, which fails while the fault is there. `snippets` has the common
/// ones and the library's adapter. Its configure() runs only if there are `options`, as KEY=VALUE.
std::string to_library_script(const Reproducer& reproducer, const Snippets& snippets,
                              const std::vector<std::string>& options = {});

}  // namespace tensorvet
