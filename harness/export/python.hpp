#pragma once

#include "export/reproducer.hpp"
#include "export/snippets.hpp"

namespace tensorvet {

/// What a script calls.
struct PythonSubject {
  /// The common ones, and a library's own, which has a function named for each operation.
  Snippets snippets;
  /// If set, it calls this Python plug-in instead of a library.
  std::string plugin;
  /// Each is KEY=VALUE.
  std::vector<std::string> options;
};

/// A script that fails while the fault is there. It needs only NumPy and its subject.
std::string to_python(const Reproducer& reproducer, const PythonSubject& subject);

}  // namespace tensorvet
