#pragma once

#include <tensorvet/plugin.h>

#include "emulation/link.hpp"
#include "exec/processes/wire.hpp"

namespace tensorvet {

struct LoadedPlugin {
  /// A copy, with the fields that an older plug-in lacks set to zero.
  TensorvetPlugin plugin{};
  /// What became of loading and opening it.
  Hello hello;
  /// Null unless its CUDA is emulated.
  const emulation::Link* emulation = nullptr;
};

/// Loads a shared library into this process and opens it. Each option is KEY=VALUE.
LoadedPlugin load_plugin(const std::string& path, const std::vector<std::string>& options);
/// Checks and opens a plug-in that is in this process already.
LoadedPlugin open_plugin(const TensorvetPlugin* plugin, const std::vector<std::string>& options);

/// The values of a comma-separated list, without the spaces around them.
std::vector<std::string> split_list(std::string_view list);

}  // namespace tensorvet
