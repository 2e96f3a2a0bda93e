#include <algorithm>

#include "device_maths.h"

namespace tensorvet::emulation {

uint16_t to_16_bits(double value, int precision, Rounding rounding) {
  if (std::isnan(value)) return 0x7FFF;
  const int fraction_bits = precision - 1;
  const int lowest = 2 - (1 << (14 - fraction_bits));
  const int infinity = 0x7FFF >> fraction_bits << fraction_bits;
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (value == 0 || std::isinf(value)) return sign | (value == 0 ? 0 : infinity);
  const int exponent = std::max(std::ilogb(value), lowest);
  const double steps = std::fabs(to_whole(std::ldexp(value, fraction_bits - exponent), rounding));
  // A carry out of the fraction raises the exponent, as it should.
  const int bits = ((exponent - lowest) << fraction_bits) + static_cast<int>(steps);
  const bool may_overflow =
      rounding == Rounding::kNearest || rounding == (sign ? Rounding::kDown : Rounding::kUp);
  return sign | std::min(bits, infinity - !may_overflow);
}

float from_16_bits(uint16_t bits, int precision) {
  if (precision == 8) return __uint_as_float(uint32_t{bits} << 16);
  const uint32_t magnitude = (bits & 0x7FFFU) << 13;
  const bool is_finite = (bits & 0x7C00) != 0x7C00;
  const float value =
      is_finite ? __uint_as_float(magnitude) * 0x1p112F : __uint_as_float(magnitude | 0x7F800000);
  return (bits & 0x8000) != 0 ? -value : value;
}

}  // namespace tensorvet::emulation
