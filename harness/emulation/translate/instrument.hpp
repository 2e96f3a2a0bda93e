#pragma once

#include <string>
#include <string_view>

namespace tensorvet::emulation {

/// Edits the optimized LLVM IR of translated CUDA source, as text, so that it does what nvcc's
/// would.
///
/// - Each load, store and copy first calls the runtime, with the alignment that the compiler takes
///   for granted. nvcc joins accesses into a vector on the same grounds.
/// - UBSan's checks of signed overflow call the runtime.
/// - Casts of floats to integers, and shifts by the type's width or more, give a device's results.
/// - A table lists each kernel with its __launch_bounds__ and the size of its __shared__ variables.
///
/// Throws SetupError if code is left that the translation has marked as not covered.
std::string instrument(std::string_view ir);

}  // namespace tensorvet::emulation
