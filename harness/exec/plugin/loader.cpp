#include "exec/plugin/loader.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "exec/device/cuda_driver.hpp"

/// For a program that has an emulated plug-in linked in.
#pragma weak tensorvet_emulation

namespace tensorvet {
namespace {

LoadedPlugin failed(std::string message, std::string hint = {}) {
  return {.hello = {Hello::State::kFailed, std::move(message), std::move(hint)}};
}

std::string or_empty(const char* text) { return text ? text : ""; }

TensorvetPlugin copy_of(const TensorvetPlugin* plugin) {
  TensorvetPlugin copy{};
  std::memcpy(&copy, plugin, std::min<size_t>(plugin->size, sizeof copy));
  return copy;
}

/// A plug-in may take any error of CUDA's for the lack of a device. A skip would then hide it.
LoadedPlugin without_device(std::string message, bool needs_cuda, bool emulated) {
  if (emulated) return failed("it finds no device, though one is emulated: " + message);
  try {
    if (needs_cuda) {
      const CudaDriver driver;
      return failed("it finds no device, though the CUDA driver has one: " + message);
    }
  } catch (const CudaError& error) {
    if (!error.is_absence()) return failed(message + "; " + error.what());
  }
  return {.hello = {Hello::State::kNoDevice, std::move(message)}};
}

LoadedPlugin open_with(const TensorvetPlugin* plugin, const std::vector<std::string>& options,
                       decltype(&tensorvet_emulation) link) {
  if (!plugin) return failed("tensorvet_plugin() returned NULL");
  if (plugin->abi_version != TENSORVET_ABI_VERSION) {
    return failed("it has ABI version " + std::to_string(plugin->abi_version) +
                      ", and this tensorvet has " + std::to_string(TENSORVET_ABI_VERSION),
                  "build it against this tensorvet's <tensorvet/plugin.h>");
  }
  const TensorvetPlugin before = copy_of(plugin);
  if (!before.call) return failed("it has no call function", "set its `size` and `call` fields");
  if (!before.open && !options.empty()) return failed("it takes no options, but got " + options[0]);
  if (before.open) {
    std::vector<std::string> texts = options;
    std::vector<TensorvetAttribute> pairs;
    for (std::string& text : texts) {
      const size_t equals = text.find('=');
      if (equals == std::string::npos) return failed("the option " + text + " is not KEY=VALUE");
      text[equals] = '\0';
      pairs.push_back({text.data(), text.data() + equals + 1, 0});
    }
    const char* message = nullptr;
    const TensorvetStatus status = before.open(pairs.data(), pairs.size(), &message);
    if (status != TENSORVET_OK) {
      const std::string why = message ? message : "its open() failed";
      LoadedPlugin result =
          status != TENSORVET_NO_DEVICE
              ? failed(why)
              : without_device(why, copy_of(plugin).device_type == kDLCUDA, link != nullptr);
      result.hello.name = or_empty(before.name);
      return result;
    }
  }

  LoadedPlugin loaded{copy_of(plugin)};
  const TensorvetPlugin& opened = loaded.plugin;
  if (opened.device_type != 0 && opened.device_type != kDLCPU && opened.device_type != kDLCUDA) {
    return failed("its device_type is neither kDLCPU nor kDLCUDA");
  }
  loaded.emulation = link ? link() : nullptr;
  loaded.hello.emulated = link != nullptr;
  loaded.hello.name = or_empty(opened.name);
  loaded.hello.version = or_empty(opened.version);
  for (size_t i = 0; opened.supports && i < opened.num_supports; ++i) {
    const TensorvetSupport& support = opened.supports[i];
    loaded.hello.supports.push_back(
        {or_empty(support.op), or_empty(support.feature), or_empty(support.values)});
  }
  return loaded;
}

}  // namespace

LoadedPlugin load_plugin(const std::string& path, const std::vector<std::string>& options) {
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    return failed(dlerror(),
                  "a plug-in is a shared library or a .py file; `ldd` shows the libraries that it "
                  "lacks, and LD_LIBRARY_PATH can supply them");
  }
  const auto entry =
      reinterpret_cast<decltype(&tensorvet_plugin)>(dlsym(library, "tensorvet_plugin"));
  if (!entry) {
    return failed("it does not export tensorvet_plugin()",
                  "define that function as <tensorvet/plugin.h> declares it");
  }
  return open_with(
      entry(), options,
      reinterpret_cast<decltype(&tensorvet_emulation)>(dlsym(library, "tensorvet_emulation")));
}

LoadedPlugin open_plugin(const TensorvetPlugin* plugin, const std::vector<std::string>& options) {
  return open_with(plugin, options, tensorvet_emulation);
}

std::vector<std::string> split_list(std::string_view list) {
  std::vector<std::string> values;
  for (size_t at = 0; (at = list.find_first_not_of(", ", at)) != std::string_view::npos;) {
    values.emplace_back(list.substr(at, list.find_first_of(", ", at) - at));
    at += values.back().size();
  }
  return values;
}

}  // namespace tensorvet
