#pragma once

#include "core/verdicts/observation.hpp"

namespace tensorvet {

/// Gives the frames of a worker's trace their functions, files and lines, adds the inlined calls,
/// and leaves out the frames of the harness and of Python's interpreter. Each address is looked up
/// once in a run.
void symbolize(Stack& stack);
/// The same for each stack of an observation.
void symbolize(Observation& seen);

/// A symbol as a reader knows it: demangled, and without parameters and template arguments.
std::string plain_name(const char* symbol);

}  // namespace tensorvet
