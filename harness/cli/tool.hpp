#pragma once

// Running another program, such as a compiler, with no shell in between.

#include <string>
#include <vector>

namespace tensorvet {

using Words = std::vector<std::string>;

/// Whether `name` is the path of a program, or the name of one on the PATH.
bool is_program(const std::string& name);
/// Runs a command with our own standard streams. Throws SetupError if it cannot be started.
bool succeeds(const Words& command);
/// What a command writes to its standard output. Throws SetupError if it cannot be started.
std::string output_of(const Words& command);
/// The command as a user would type it.
std::string shell_line(const Words& command);

}  // namespace tensorvet
