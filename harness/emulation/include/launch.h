// Launches. `tensorvet build` rewrites k<<<configuration>>>(arguments) into
//
//   kernel(ADDRESS, CALL).on(configuration)(arguments)
//
// where ADDRESS is a lambda that can be called only if k is one function, and CALL one that calls
// k.
#pragma once

#include <type_traits>
#include <utility>

#include "runtime_calls.h"

namespace tensorvet::emulation {

template <class Thread>
cudaError_t run(const Configuration& configuration, Thread thread) {
  return emulation::launch(
      configuration, [](void* closure) { (*static_cast<Thread*>(closure))(); }, &thread);
}

/// Takes the arguments as they are, so that templates deduce, and overloads and defaults apply.
template <class Call>
struct Deduced {
  Deduced(const Configuration& given, Call function) : configuration(given), call(function) {}
  template <class... Arguments>
  auto operator()(Arguments... arguments) const
      -> decltype(std::declval<const Call&>()(arguments...)) {
    emulation::run(configuration, [&] { call(arguments...); });
  }
  Configuration configuration;
  Call call;
};

/// Also converts them to the kernel's first parameters, as 0 for a pointer or a braced list needs.
template <class Base, class Taken, class... Left>
struct Converted;

template <class Base, class... Taken>
struct Converted<Base, void(Taken...)> : Base {
  using Base::Base;
  using Base::operator();
  void operator()(Taken... arguments) const {
    emulation::run(this->configuration, [&] { this->call(arguments...); });
  }
};

template <class Base, class... Taken, class Next, class... Left>
struct Converted<Base, void(Taken...), Next, Left...>
    : Converted<Converted<Base, void(Taken...)>, void(Taken..., Next), Left...> {
  using Converted<Converted<Base, void(Taken...)>, void(Taken..., Next), Left...>::Converted;
};

template <class Call>
struct Converter {
  template <class... Parameters>
  Converted<Deduced<Call>, void(), Parameters...> operator()(void (*)(Parameters...)) const;
};

template <class Launch, class Call>
struct Kernel {
  Launch on(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = nullptr) const {
    return Launch({grid, block, shared_bytes, stream}, call);
  }
  Call call;
};

template <class Address, class Call>
auto kernel(Address, Call call) {
  if constexpr (std::is_invocable_v<Address, Converter<Call>>) {
    return Kernel<std::invoke_result_t<Address, Converter<Call>>, Call>{call};
  } else {
    return Kernel<Deduced<Call>, Call>{call};
  }
}

template <class... Parameters, size_t... kIndex>
cudaError_t run_with(const Configuration& configuration, void (*kernel)(Parameters...),
                     [[maybe_unused]] void** arguments, std::index_sequence<kIndex...>) {
  return emulation::run(configuration,
                        [&] { kernel(*static_cast<Parameters*>(arguments[kIndex])...); });
}

}  // namespace tensorvet::emulation

template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes = 0, cudaStream_t stream = nullptr) {
  return tensorvet::emulation::run_with({grid, block, shared_bytes, stream}, kernel, arguments,
                                        std::index_sequence_for<Parameters...>());
}

template <class Never = void>
cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, size_t = 0, cudaStream_t = nullptr) {
  static_assert(!std::is_void_v<Never>,
                "the CUDA emulation cannot launch a void*: name the kernel in the call");
  return cudaErrorNotSupported;
}
