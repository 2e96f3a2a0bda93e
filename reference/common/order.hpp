#pragma once

#include <tensorvet/reference/tensor.hpp>

#include <vector>

namespace tensorvet::reference {

// A descriptor that is row-major if and only if another one is dense in some order.
class Reordered {
 public:
  Status assign(const DLTensor& tensor, MemoryOrder order);
  // It points into this object.
  DLTensor descriptor();

 private:
  std::vector<int64_t> shape_;
  std::vector<int64_t> strides_;
};

}  // namespace tensorvet::reference
