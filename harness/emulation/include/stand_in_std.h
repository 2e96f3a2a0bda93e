// Stands in for the headers of libcu++, whose cuda::std is here the host's own library.
#pragma once

#include <array>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "cuda_runtime.h"

namespace cuda {

namespace std {
using namespace ::std;
}

template <class T = void>
struct maximum {
  template <class A, class B>
  constexpr ::std::common_type_t<A, B> operator()(const A& a, const B& b) const {
    return a < b ? b : a;
  }
};

template <class T = void>
struct minimum {
  template <class A, class B>
  constexpr ::std::common_type_t<A, B> operator()(const A& a, const B& b) const {
    return b < a ? b : a;
  }
};

template <class A, class B>
constexpr auto ceil_div(A a, B b) {
  return a / b + (a % b != 0);
}

}  // namespace cuda
