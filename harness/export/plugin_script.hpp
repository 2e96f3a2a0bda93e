#pragma once

#include "export/reproducer.hpp"
#include "export/snippets.hpp"

namespace tensorvet {

/// A script that calls a shared library or a Python plug-in as the harness does, and fails while
/// the fault is there. It needs only NumPy. Each of `options` is KEY=VALUE.
std::string to_plugin_script(const Reproducer& reproducer, const Snippets& snippets,
                             const std::string& plugin, const std::vector<std::string>& options);

}  // namespace tensorvet
