#pragma once

#include <array>
#include <cstdint>

namespace tensorvet {

/// The byte around and between the elements of inputs, and the one that Placement::other_poison
/// takes. All ones is NaN in every float type, so that even a read with a weight of zero shows.
inline constexpr std::array<uint8_t, 2> kInputPoisons{0xFF, 0x71};
/// The same for a block that an implementation allocates itself. The second one differs, so that an
/// element that was never written can be told from a copy of what lies beside an input.
inline constexpr std::array<uint8_t, 2> kHeapPoisons{0xFF, 0x75};
/// Around such a block in the front placement. Adding to a NaN leaves its bits as they are, and
/// these are so small in every float type that any sum changes them.
inline constexpr std::array<uint8_t, 2> kSmallPoisons{0x01, 0x02};

}  // namespace tensorvet
