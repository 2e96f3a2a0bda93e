// With every switch off, this plug-in is a plain and correct implementation. planted("name") marks
// where a fault departs from it, and variant("name") where another correct one does.
#pragma once

#include <array>
#include <cstddef>

#include "names.hpp"

namespace mutants {

// One name of a list, looked up while compiling, so a name that the manifest lacks does not build.
template <const auto& kNames>
struct Switch {
  consteval Switch(const char* name) {
    while (kNames.at(index) != name) ++index;
  }
  std::size_t index = 0;
  static inline std::array<bool, kNames.size()> on{};
};

using Fault = Switch<kFaultNames>;
using Variant = Switch<kVariantNames>;

// The two directions of grid_sample share their code, and each fault is planted in one of them.
inline bool in_backward = false;

inline bool planted(Fault fault) {
  return Fault::on[fault.index] && kFaultNames[fault.index].starts_with("backward-") == in_backward;
}
inline bool variant(Variant choice) { return Variant::on[choice.index]; }

}  // namespace mutants
