// The contiguity tests and the DLPack import.
#pragma once

#include <tensorvet/reference/status.hpp>

#include <memory>

namespace tensorvet::reference {

// Whether `tensor` is dense and row-major. Only its shape and strides are read.
Status is_contiguous(const DLTensor& tensor, bool& result);

enum class MemoryOrder : uint8_t { kColumnMajor, kChannelsLast, kAny };

// Whether `tensor` is dense in that order. Only ranks 4 and 5 can be channels-last.
Status is_contiguous_as(const DLTensor& tensor, MemoryOrder order, bool& result);

// A tensor taken over from a DLPack producer, without a copy. The producer's deleter runs once,
// when this is destroyed or imports another tensor.
class ImportedTensor {
 public:
  // These take ownership even when they refuse the tensor.
  Status import(DLManagedTensorVersioned* managed);
  Status import(DLManagedTensor* managed);

  // Only after an import that succeeded.
  const DLTensor& tensor() const { return *tensor_; }

 private:
  Status accept(const DLTensor& tensor);

  std::unique_ptr<void, void (*)(void*)> owner_{nullptr, nullptr};
  const DLTensor* tensor_ = nullptr;
};

// Copies a tensor with any strides into `output`, which is dense and of the same shape and dtype.
Status copy_to_dense(const DLTensor& tensor, const DLTensor& output);

}  // namespace tensorvet::reference
