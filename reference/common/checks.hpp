// The checks and messages that every operation shares, on the CPU and on CUDA.
#pragma once

#include <tensorvet/reference/status.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tensorvet::reference {

using Shape = std::span<const int64_t>;

inline Shape shape_of(const DLTensor& tensor) {
  return {tensor.shape, static_cast<size_t>(tensor.ndim)};
}

inline std::byte* first_element(const DLTensor& tensor) {
  return static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
}

void append(std::string& message, std::string_view part);
void append(std::string& message, int64_t part);
void append(std::string& message, Shape part);
void append(std::string& message, DLDataType part);

template <typename... Parts>
Status failure(TensorvetStatus code, const Parts&... parts) {
  Status status{code};
  (append(status.message, parts), ...);
  return status;
}

template <typename... Parts>
Status rejected(TensorvetErrorClass error_class, const Parts&... parts) {
  Status status = failure(TENSORVET_REJECTED, parts...);
  status.error_class = error_class;
  return status;
}

template <typename... Parts>
Status unsupported(const Parts&... parts) {
  return failure(TENSORVET_UNSUPPORTED, parts...);
}

#define TENSORVET_RETURN_IF_FAILED(expression)                        \
  do {                                                                \
    if (Status status_ = (expression); !status_.ok()) return status_; \
  } while (false)

// In these, `subject` opens the message, as in "grid_sample: x".

// Rejects a negative rank or extent, and a count past int64. Any extent of 0 makes the count 0.
Status count_elements(std::string_view subject, const DLTensor& tensor, int64_t& count);

// For a tensor that is not empty: it has data, in memory that `device` can reach.
Status check_memory(std::string_view subject, const DLTensor& tensor, DLDeviceType device);

// The output is dense, with this shape and dtype.
Status check_output(std::string_view subject, const DLTensor& output, Shape shape, DLDataType dtype,
                    DLDeviceType device);

}  // namespace tensorvet::reference
