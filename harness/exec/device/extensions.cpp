#include "exec/device/extensions.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <string>
#include <vector>

namespace tensorvet {
namespace {

std::vector<const emulation::Link*> extension_links;

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* found) {
        static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

/// The extension that has stopped knows the event. After a signal, the one that has allocated the
/// memory knows that, and the one that runs a kernel knows the thread.
void report_of_extensions(const void* address, KernelReport* report) {
  for (const emulation::Link* link : extension_links) {
    KernelReport own;
    link->report(address, &own);
    if (own.event != KernelReport::Event::kNone) {
      *report = own;
      return;
    }
    if (own.in_kernel) *report = own;
  }
}

}  // namespace

const emulation::Link* link_to_extensions() {
  using emulation::Link;
  for (const std::string& path : loaded_libraries()) {
    void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (!library) continue;
    const auto entry =
        reinterpret_cast<decltype(&tensorvet_emulation)>(dlsym(library, "tensorvet_emulation"));
    const Link* const link = entry ? entry() : nullptr;
    if (link && link->size >= sizeof(Link) && link->takes_host_tensors &&
        std::ranges::count(extension_links, link) == 0) {
      for (const Link* other : extension_links) {
        link->meet(other);
        other->meet(link);
      }
      extension_links.push_back(link);
    }
    dlclose(library);
  }
  static constexpr Link kAll{
      .size = sizeof(Link),
      .begin_call =
          [](const emulation::Settings* settings) {
            for (const Link* link : extension_links) link->begin_call(settings);
          },
      .declare =
          [](const void* start, size_t size, KernelReport::Memory memory) {
            for (const Link* link : extension_links) link->declare(start, size, memory);
          },
      .end_call =
          [] {
            return std::ranges::count_if(extension_links, [](auto* l) { return l->end_call(); }) !=
                   0;
          },
      .report = report_of_extensions,
      .takes_host_tensors = true,
      .wait =
          [] {
            for (const Link* link : extension_links) link->wait();
          },
      .left_error =
          [] {
            return std::ranges::any_of(extension_links, [](auto* l) { return l->left_error(); });
          },
      .largest_fill =
          [] {
            size_t largest = 0;
            for (const Link* link : extension_links)
              largest = std::max(largest, link->largest_fill());
            return largest;
          }};
  return extension_links.empty() ? nullptr : &kAll;
}

}  // namespace tensorvet
