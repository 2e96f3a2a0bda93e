#pragma once

#include "export/libraries.hpp"
#include "export/reproducer.hpp"

namespace tensorvet {

/// A script that makes the model of an `onnx:` case with the onnx package, runs it in the library,
/// and fails while the fault is there. Nothing if only the harness can show that fault.
std::optional<std::string> to_model_script(const Reproducer& reproducer, const Library& library,
                                           const LibraryOptions& options);

}  // namespace tensorvet
