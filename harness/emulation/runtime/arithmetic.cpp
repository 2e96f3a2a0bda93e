// What CUDA source calls at a signed overflow, and for the casts on which a device and the host
// differ. See translate/instrument.hpp.

#include "device_maths.h"
#include "emulation/runtime/state.hpp"

namespace tensorvet::emulation {
namespace {

/// As clang passes it to UBSan's handlers.
struct Check {
  struct Type {
    uint16_t kind;
    /// The logarithm of its bits, and in the lowest bit whether it is signed.
    uint16_t info;
  };
  const char* file;
  uint32_t line;
  uint32_t column;
  const Type* type;
};

/// Host code goes on with the wrapped result.
void overflow(const Check& check, char operation, uintptr_t left, uintptr_t right) {
  if (!is_in_kernel() || (check.type->info & 1) == 0) return;
  const int bits = 1 << (check.type->info >> 1);
  // A wider operand is passed by its address, and is not shown.
  const auto value = [&](uintptr_t operand) {
    return bits > 64 ? 0 : static_cast<int64_t>(operand << (64 - bits)) >> (64 - bits);
  };
  stop({.event = Event::kOverflow,
        .size = bits,
        .operation = operation,
        .operands = {value(left), value(right)}});
}

}  // namespace

#define TENSORVET_OVERFLOW(name, operation)                                                   \
  extern "C" void tensorvet_##name##_overflow(const Check* check, uintptr_t a, uintptr_t b) { \
    overflow(*check, operation, a, b);                                                        \
  }
TENSORVET_OVERFLOW(add, '+')
TENSORVET_OVERFLOW(sub, '-')
TENSORVET_OVERFLOW(mul, '*')
TENSORVET_OVERFLOW(divrem, '/')
#undef TENSORVET_OVERFLOW

extern "C" void tensorvet_negate_overflow(const Check* check, uintptr_t a) {
  overflow(*check, '-', 0, a);
}

// nvcc converts to at least 32 bits, and keeps the low ones.
#define TENSORVET_CAST(name, Real, Wide, Result)                          \
  extern "C" Result tensorvet_##name(Real value) {                        \
    return static_cast<Result>(to_integer<Wide>(value, Rounding::kZero)); \
  }
#define TENSORVET_CASTS_TO(bits, wide)                                        \
  TENSORVET_CAST(fptosi_i##bits##_f32, float, int##wide##_t, int##bits##_t)   \
  TENSORVET_CAST(fptosi_i##bits##_f64, double, int##wide##_t, int##bits##_t)  \
  TENSORVET_CAST(fptoui_i##bits##_f32, float, uint##wide##_t, uint##bits##_t) \
  TENSORVET_CAST(fptoui_i##bits##_f64, double, uint##wide##_t, uint##bits##_t)
TENSORVET_CASTS_TO(8, 32)
TENSORVET_CASTS_TO(16, 32)
TENSORVET_CASTS_TO(32, 32)
TENSORVET_CASTS_TO(64, 64)
#undef TENSORVET_CASTS_TO
#undef TENSORVET_CAST

}  // namespace tensorvet::emulation
