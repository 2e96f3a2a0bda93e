#pragma once

#include "export/libraries.hpp"
#include "export/reproducer.hpp"

namespace tensorvet {

/// A script of at most 45 lines in the library's own API, which fails while the fault is there.
/// Nothing if only the harness can show the fault. The library must have the case's operation.
std::optional<std::string> to_library_script(const Reproducer& reproducer, const Library& library,
                                             const LibraryOptions& options);

}  // namespace tensorvet
