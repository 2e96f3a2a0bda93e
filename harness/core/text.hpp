#pragma once

// Values and cases as they appear in messages.

#include <string>

#include "core/printable.hpp"
#include "core/verdicts/observation.hpp"
#include "core/verdicts/oracle.hpp"

namespace tensorvet {

/// The double with the fewest digits that `dtype` rounds to the same value.
double shortest(DType dtype, Number value);

std::string to_text(DType dtype, Number value);
/// "(1, 8, 0, 128)"
std::string to_text(const Dims& dims);
/// "float32 (2, 3), strides (1, 2), data [...]", with long data cut short.
std::string to_text(const Tensor& tensor, bool with_dense_strides = false);
std::string to_text(DType dtype, const Acceptable& acceptable);
/// "[1, 2, 3]", cut short after a few elements.
std::string values_text(DType dtype, const Bytes& values);
/// One line for the attributes, if there are any, and one for each input.
std::vector<std::string> to_lines(const Case& c);

/// For Fault::Type::kSignal and kExit: "dies of SIGSEGV (...)" or "exits with status 3".
std::string death_text(const Fault& fault);

/// `text` as one word of a POSIX shell command.
std::string shell_word(std::string_view text);

}  // namespace tensorvet
