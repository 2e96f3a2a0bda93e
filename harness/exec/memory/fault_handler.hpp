#pragma once

#include "exec/plugin/invoker.hpp"

namespace tensorvet {

/// From now on, whatever ends this process leaves its cause and its stack in `shared`.
void watch_faults(Invoker& invoker, Shared& shared);

/// For the sanitizers' hooks: the process is about to die of a report. `is_access` says that it is
/// one of AddressSanitizer's.
void note_sanitizer_report(bool is_access);

}  // namespace tensorvet
