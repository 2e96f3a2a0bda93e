// Elements of every dtype as long double, and arithmetic in the two 16-bit float types.
#pragma once

#include <tensorvet/plugin.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

namespace mutants {

using Wide = long double;

// A 16-bit float with `kFraction` stored bits. Every operation rounds.
template <int kFraction>
class Narrow {
 public:
  Narrow() = default;
  explicit Narrow(Wide exact) : value_(rounded(static_cast<double>(exact))) {}
  explicit operator Wide() const { return value_; }

  friend Narrow operator+(Narrow a, Narrow b) { return Narrow(a.value_ + b.value_); }
  friend Narrow operator-(Narrow a, Narrow b) { return Narrow(a.value_ - b.value_); }
  friend Narrow operator*(Narrow a, Narrow b) { return Narrow(a.value_ * b.value_); }
  friend Narrow operator/(Narrow a, Narrow b) { return Narrow(a.value_ / b.value_); }
  friend Narrow fma(Narrow a, Narrow b, Narrow c) { return Narrow(a.value_ * b.value_ + c.value_); }

  static Narrow from_bits(uint16_t bits) {
    const int magnitude = bits & 0x7fff;
    const int steps = std::max((magnitude >> kFraction) - 1, 0);
    double value = std::ldexp(magnitude - (steps << kFraction), steps + kLowest - kFraction);
    if (magnitude >= kInfinity) value = magnitude == kInfinity ? HUGE_VAL : std::nan("");
    return Narrow(bits == magnitude ? value : -value);
  }

  uint16_t bits() const {
    if (std::isnan(value_)) return 0x7fff;
    const int sign = std::signbit(value_) ? 0x8000 : 0;
    if (std::isinf(value_)) return sign | kInfinity;
    const int exponent = std::max(std::ilogb(value_), kLowest);
    const int significand = static_cast<int>(std::ldexp(std::abs(value_), kFraction - exponent));
    return sign | (((exponent - kLowest) << kFraction) + significand);
  }

 private:
  static constexpr int kHighest = (1 << (14 - kFraction)) - 1;
  static constexpr int kLowest = 1 - kHighest;
  static constexpr int kInfinity = 0x7fff >> kFraction << kFraction;

  static double rounded(double exact) {
    if (!std::isfinite(exact) || exact == 0) return exact;
    const int last_place = std::max(std::ilogb(exact), kLowest) - kFraction;
    const double value = std::ldexp(std::rint(std::ldexp(exact, -last_place)), last_place);
    return std::ilogb(value) > kHighest ? std::copysign(HUGE_VAL, exact) : value;
  }

  double value_ = 0;
};

using Float16 = Narrow<10>;
using BFloat16 = Narrow<7>;

inline bool is(DLDataType dtype, int code, int bits) {
  return dtype.code == code && dtype.bits == bits;
}

inline bool is_narrow(DLDataType dtype) {
  return is(dtype, kDLFloat, 16) || dtype.code == kDLBfloat;
}

// The type of one component: a complex number has two.
inline DLDataType component_of(DLDataType dtype) {
  if (dtype.code != kDLComplex) return dtype;
  return {kDLFloat, static_cast<uint8_t>(dtype.bits / 2), 1};
}

template <class T>
T read(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void write(char* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

// Calls `action` with a zero of the C++ integer type that `dtype` names.
template <class Action>
auto with_integer(DLDataType dtype, Action action) {
  const bool is_signed = dtype.code == kDLInt;
  if (dtype.bits == 8) return is_signed ? action(int8_t{}) : action(uint8_t{});
  if (dtype.bits == 16) return is_signed ? action(int16_t{}) : action(uint16_t{});
  if (dtype.bits == 32) return is_signed ? action(int32_t{}) : action(uint32_t{});
  return is_signed ? action(int64_t{}) : action(uint64_t{});
}

inline Wide load(const char* address, DLDataType dtype) {
  if (is(dtype, kDLFloat, 32)) return read<float>(address);
  if (is(dtype, kDLFloat, 64)) return read<double>(address);
  if (dtype.code == kDLFloat) return Wide(Float16::from_bits(read<uint16_t>(address)));
  if (dtype.code == kDLBfloat) return Wide(BFloat16::from_bits(read<uint16_t>(address)));
  return with_integer(dtype, [&]<class T>(T) { return static_cast<Wide>(read<T>(address)); });
}

// Integers truncate, and saturate where a cast would be undefined.
inline void store(char* address, DLDataType dtype, Wide value) {
  if (is(dtype, kDLFloat, 32)) return write(address, static_cast<float>(value));
  if (is(dtype, kDLFloat, 64)) return write(address, static_cast<double>(value));
  if (dtype.code == kDLFloat) return write(address, Float16(value).bits());
  if (dtype.code == kDLBfloat) return write(address, BFloat16(value).bits());
  if (dtype.code == kDLBool) return write(address, value != 0);
  with_integer(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return write(address, T{});
    if (value >= static_cast<Wide>(Limits::max())) return write(address, Limits::max());
    write(address, static_cast<T>(std::max<Wide>(value, Limits::min())));
  });
}

}  // namespace mutants
