#pragma once

#include <cstdint>

#include "core/verdicts/observation.hpp"

namespace tensorvet {

/// Whether an A64 instruction reads or writes memory. One that does both counts as a write. Linux
/// also says this in a signal's context, but emulators do not.
constexpr Fault::Access access_by_aarch64(uint32_t instruction) {
  using enum Fault::Access;
  const auto is = [&](uint32_t mask, uint32_t bits) { return (instruction & mask) == bits; };
  const auto loads_if = [&](uint32_t any) { return (instruction & any) != 0 ? kRead : kWrite; };
  constexpr uint32_t kLoad = 1U << 22;
  constexpr uint32_t kLoadSigned = 1U << 23;

  if (is(0xFFFFFFE0, 0xD50B7420)) return kWrite;  // dc zva, with which memset clears.
  if (is(0x9E000000, 0x84000000)) return is(0xE0000000, 0xE0000000) ? kWrite : kRead;  // SVE.
  if (!is(0x0A000000, 0x08000000)) return kUnknown;  // No load or store.
  if (is(0x3B000000, 0x18000000)) return kRead;      // A literal.
  if (is(0x3B200C00, 0x19000400))
    return is(0x00C00000, 0x00C00000) ? kWrite : kUnknown;                      // set, cpy.
  if (is(0x3FA00000, 0x08A00000) || is(0xBFA00000, 0x08200000)) return kWrite;  // cas, casp.
  if (is(0x3FFFFC00, 0x38BFC000)) return kRead;                                 // ldapr.
  if (is(0x3F200C00, 0x38200000)) return kWrite;                                // ldadd, swp, ...
  if (is(0x1C000000, 0x18000000)) return loads_if(kLoad | kLoadSigned);  // One integer register.
  return loads_if(kLoad);  // Vector registers, pairs, exclusive and ordered accesses.
}

}  // namespace tensorvet
