#pragma once

namespace tensorvet::emulation {

/// A device gives an unspecified value for an integer divided by 0, where x86-64 raises SIGFPE.
/// This makes such a division in a kernel give all ones. Other processors need nothing.
void tolerate_division_by_zero();

}  // namespace tensorvet::emulation
