#pragma once

#include <tensorvet/plugin.h>

#include <string_view>

namespace mutants {

// Thrown to end a call without a result.
struct Failure {
  TensorvetStatus status;
  TensorvetErrorClass error_class;
  const char* message;
};

[[noreturn]] inline void reject(TensorvetErrorClass error_class, const char* message) {
  throw Failure{TENSORVET_REJECTED, error_class, message};
}

inline const TensorvetAttribute* attribute(const TensorvetCall& call, std::string_view name) {
  for (size_t i = 0; i < call.num_attributes; ++i) {
    if (call.attributes[i].name == name) return &call.attributes[i];
  }
  return nullptr;
}

inline char* allocate(const TensorvetCall& call, DLDataType dtype, size_t rank,
                      const int64_t* shape) {
  DLTensor* output = call.allocate_output(&call, dtype, static_cast<int32_t>(rank), shape);
  if (output == nullptr) {
    throw Failure{TENSORVET_INTERNAL_ERROR, TENSORVET_ERROR_UNSPECIFIED, "no room for the output"};
  }
  return static_cast<char*>(output->data) + output->byte_offset;
}

void is_contiguous(const TensorvetCall& call);
void is_contiguous_as(const TensorvetCall& call);
void from_dlpack(const TensorvetCall& call);
void to_dlpack(const TensorvetCall& call);
void grid_sample(const TensorvetCall& call);
void grid_sample_backward(const TensorvetCall& call);

}  // namespace mutants
