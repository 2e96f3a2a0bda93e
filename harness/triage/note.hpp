#pragma once

#include <cstdint>

namespace tensorvet {

/// What triage learned about a finding, beyond its verdict.
enum class Note : uint8_t {
  kOnlyFileObjects,
  kBothReadingsAllowed,
  kDidNotRecur,
  kNeedsEarlierCalls,
  kNotEveryTime,
  kNotFullyShrunk,
  kReadsPoison,
  kNeedsNullData,
  kDamagedHeap,
  kWitnessChanged,
  kPassedBefore,
  kAlsoMisreads
};

}  // namespace tensorvet
