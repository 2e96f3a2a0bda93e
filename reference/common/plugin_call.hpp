// What the plug-ins share: from a call through the C ABI to the typed functions.
#pragma once

#include <tensorvet/reference/grid_sample.hpp>

#include <cstdint>
#include <span>

namespace tensorvet::reference {

// The operations of one device. Each writes into an output that the harness has allocated.
struct Backend {
  Status (*is_contiguous)(const DLTensor& tensor, const DLTensor& output, void* stream);
  // Has finished reading `tensor` when it returns, because the deleter runs next.
  Status (*copy_to_dense)(const DLTensor& tensor, const DLTensor& output, void* stream);
  // Memory on the device. Any thread may free it.
  Status (*allocate)(int64_t bytes, void*& memory);
  void (*free)(void* memory);
  Status (*grid_sample)(const DLTensor& x, const DLTensor& grid,
                        const GridSampleAttributes& attributes, const DLTensor& output,
                        void* stream);
  Status (*grid_sample_backward)(std::span<const DLTensor, 3> inputs,
                                 const GridSampleAttributes& attributes, const DLTensor& grad_x,
                                 const DLTensor& grad_grid, void* stream);
};

TensorvetStatus serve_call(const Backend& backend, const TensorvetCall& call) noexcept;

// The body of a plug-in's open(): hands each option to `set_option`, then runs `prepare`, if any.
TensorvetStatus serve_open(std::span<const TensorvetAttribute> options,
                           Status (*set_option)(std::string_view key, std::string_view value),
                           Status (*prepare)(), const char** message) noexcept;

Status unknown_option(std::string_view key, std::string_view known);

Status parse_integer_option(std::string_view key, std::string_view value, int64_t lowest,
                            int64_t highest, int64_t& result);

}  // namespace tensorvet::reference
