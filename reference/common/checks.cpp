#include "common/checks.hpp"

#include <algorithm>
#include <iterator>

#include "common/strides.hpp"

namespace tensorvet::reference {

void append(std::string& message, std::string_view part) { message += part; }

void append(std::string& message, int64_t part) { message += std::to_string(part); }

void append(std::string& message, Shape part) {
  message += '(';
  for (size_t axis = 0; axis < part.size(); ++axis) {
    if (axis > 0) message += ", ";
    append(message, part[axis]);
  }
  message += ')';
}

void append(std::string& message, DLDataType part) {
  constexpr const char* kNames[] = {"int", "uint", "float", "handle", "bfloat", "complex"};
  if (part.code < std::size(kNames)) {
    message += kNames[part.code] + std::to_string(part.bits);
  } else if (part.code == kDLBool && part.bits == 8) {
    message += "bool";
  } else {
    message += "code " + std::to_string(part.code) + " of " + std::to_string(part.bits) + " bits";
  }
  if (part.lanes != 1) message += " with " + std::to_string(part.lanes) + " lanes";
}

Status count_elements(std::string_view subject, const DLTensor& tensor, int64_t& count) {
  if (tensor.ndim < 0) return rejected(TENSORVET_ERROR_RANK, subject, " has rank ", tensor.ndim);
  if (tensor.ndim > 0 && tensor.shape == nullptr) {
    return rejected(TENSORVET_ERROR_SHAPE, subject, " has rank ", tensor.ndim, " and a NULL shape");
  }
  const Shape shape = shape_of(tensor);
  bool empty = false;
  bool overflow = false;
  count = 1;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    if (shape[axis] < 0) {
      return rejected(TENSORVET_ERROR_SHAPE, subject, " has shape ", shape, ", and its axis ", axis,
                      " has the negative extent ", shape[axis]);
    }
    empty |= shape[axis] == 0;
    overflow |= __builtin_mul_overflow(count, shape[axis], &count);
  }
  if (overflow && !empty) {
    return rejected(TENSORVET_ERROR_OVERFLOW, subject, " has shape ", shape,
                    ", which is more elements than int64 can count");
  }
  return {};
}

Status check_memory(std::string_view subject, const DLTensor& tensor, DLDeviceType device) {
  const DLDeviceType actual = tensor.device.device_type;
  if (actual != device && actual != kDLCUDAHost && actual != kDLCUDAManaged) {
    return unsupported(subject, " is on DLPack device type ", actual, ", and this runs on ",
                       device);
  }
  if (tensor.data == nullptr) {
    return rejected(TENSORVET_ERROR_LAYOUT, subject, " has shape ", shape_of(tensor),
                    " and NULL data");
  }
  return {};
}

Status check_output(std::string_view subject, const DLTensor& output, Shape shape, DLDataType dtype,
                    DLDeviceType device) {
  int64_t count = 0;
  TENSORVET_RETURN_IF_FAILED(count_elements(subject, output, count));
  if (!std::ranges::equal(shape_of(output), shape)) {
    return rejected(TENSORVET_ERROR_SHAPE, subject, " has shape ", shape_of(output),
                    ", but must have ", shape);
  }
  if (output.dtype.code != dtype.code || output.dtype.bits != dtype.bits ||
      output.dtype.lanes != dtype.lanes) {
    return rejected(TENSORVET_ERROR_DTYPE, subject, " has dtype ", output.dtype, ", but must have ",
                    dtype);
  }
  if (!is_row_major(output.ndim, output.shape, output.strides)) {
    return rejected(TENSORVET_ERROR_LAYOUT, subject, " has strides ",
                    Shape(output.strides, shape.size()), ", but must be dense and row-major");
  }
  return count == 0 ? Status{} : check_memory(subject, output, device);
}

}  // namespace tensorvet::reference
