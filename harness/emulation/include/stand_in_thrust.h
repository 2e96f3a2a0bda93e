// Stands in for the headers of Thrust. It has the types that kernels use, and no algorithm.
#pragma once

#include <complex>
#include <tuple>
#include <utility>

#include "cuda_runtime.h"

namespace thrust {

using std::get, std::make_pair, std::make_tuple, std::pair, std::swap, std::tie, std::tuple;
using std::tuple_element, std::tuple_size;

/// A type of its own, since source has overloads for both this and std::complex.
template <class T>
struct alignas(2 * sizeof(T)) complex : std::complex<T> {
  constexpr complex(T real = T(), T imaginary = T()) : std::complex<T>(real, imaginary) {}
  template <class U>
  constexpr complex(const std::complex<U>& other) : complex(other.real(), other.imag()) {}
};

using std::abs, std::arg, std::conj, std::norm, std::polar, std::proj;
using std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atanh;
using std::cos, std::cosh, std::sin, std::sinh, std::tan, std::tanh;
using std::exp, std::log, std::log10, std::pow, std::sqrt;

}  // namespace thrust
