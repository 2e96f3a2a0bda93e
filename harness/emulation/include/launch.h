// Launches. `tensorvet build` rewrites k<<<configuration>>>(arguments) into
//
//   kernel(ADDRESS, BY_NAME, BY_ADDRESS).on(configuration)(arguments)
//
// ADDRESS is a lambda that can be called only if k is one function. The other two call a kernel
// from the line of the launch: BY_NAME calls k, and BY_ADDRESS its first argument.
#pragma once

#include <type_traits>
#include <utility>

#include "runtime_calls.h"

namespace tensorvet::emulation {

/// An argument as the launch keeps it. A reference stays one.
template <class T>
struct Held {
  T value;
};

template <class Call, class... Arguments>
cudaError_t run(const Configuration& configuration, const void* address, Call call,
                Held<Arguments>... held) {
  auto thread = [=]() mutable { call(held.value...); };
  using Thread = decltype(thread);
  constexpr bool is_plain = std::is_trivially_copy_constructible_v<Thread>;
  return emulation::launch(configuration,
                           {[](void* closure) { (*static_cast<Thread*>(closure))(); }, &thread,
                            is_plain ? sizeof thread : 0, address});
}

/// Takes the arguments as they are, so that templates deduce, and overloads and defaults apply.
template <class ByName>
struct Deduced {
  template <class... Arguments>
  auto operator()(Arguments... arguments) const
      -> decltype(std::declval<const ByName&>()(arguments...)) {
    emulation::run(configuration, nullptr, by_name, Held<Arguments>{arguments}...);
  }
  Deduced on(dim3 grid, dim3 block, size_t bytes = 0, cudaStream_t stream = nullptr) const {
    return {by_name, {grid, block, bytes, stream}};
  }

  ByName by_name;
  Configuration configuration;
};

template <class Pointer, class ByName, class ByAddress>
struct Known {
  Known(Pointer kernel, ByName named, ByAddress addressed)
      : pointer(kernel), by_name(named), by_address(addressed) {}

  template <class... Arguments>
  void start(Held<Arguments>... held) const {
    const auto* const address = reinterpret_cast<const void*>(pointer);
    if constexpr (std::is_invocable_v<Pointer, Arguments&...>) {
      const auto call = [kernel = pointer, through = by_address](auto&... values) {
        through(kernel, values...);
      };
      emulation::run(configuration, address, call, held...);
    } else {
      // Only its name has the default arguments.
      emulation::run(configuration, address, by_name, held...);
    }
  }
  /// No call can deduce it. It is what Converted adds its overloads to.
  template <class Never>
  void operator()() const;

  Pointer pointer;
  ByName by_name;
  ByAddress by_address;
  Configuration configuration{};
};

/// Converts the arguments on the host, to so many of the kernel's first parameters as are given.
template <class Base, class Taken, class... Left>
struct Converted;

template <class Base, class... Taken>
struct Converted<Base, void(Taken...)> : Base {
  using Base::Base;
  using Base::operator();
  void operator()(Taken... arguments) const { this->start(Held<Taken>{arguments}...); }
  Converted on(dim3 grid, dim3 block, size_t bytes = 0, cudaStream_t stream = nullptr) const {
    Converted launch = *this;
    launch.configuration = {grid, block, bytes, stream};
    return launch;
  }
};

template <class Base, class... Taken, class Next, class... Left>
struct Converted<Base, void(Taken...), Next, Left...>
    : Converted<Converted<Base, void(Taken...)>, void(Taken..., Next), Left...> {
  using Converted<Converted<Base, void(Taken...)>, void(Taken..., Next), Left...>::Converted;
};

template <class ByName, class ByAddress>
struct Converter {
  template <class... Parameters>
  Converted<Known<void (*)(Parameters...), ByName, ByAddress>, void(), Parameters...> operator()(
      void (*kernel)(Parameters...)) const {
    return {kernel, by_name, by_address};
  }

  ByName by_name;
  ByAddress by_address;
};

template <class Address, class ByName, class ByAddress>
auto kernel(Address address, ByName by_name, ByAddress by_address) {
  if constexpr (std::is_invocable_v<Address, Converter<ByName, ByAddress>>) {
    return address(Converter<ByName, ByAddress>{by_name, by_address});
  } else {
    return Deduced<ByName>{by_name, {}};
  }
}

template <class... Parameters, size_t... kIndex>
cudaError_t run_with(const Configuration& configuration, void (*kernel)(Parameters...),
                     [[maybe_unused]] void** arguments, std::index_sequence<kIndex...>) {
  return emulation::run(configuration, reinterpret_cast<const void*>(kernel), kernel,
                        Held<Parameters>{*static_cast<Parameters*>(arguments[kIndex])}...);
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
