#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace tensorvet {

/// A failed CUDA call. Errors from kernels are sticky, so the process is of no more use after one.
class CudaError : public std::runtime_error {
 public:
  CudaError(const std::string& message, int code) : std::runtime_error(message), code_(code) {}

  bool is_bad_access() const { return code_ == 700 || code_ == 716; }
  bool is_out_of_memory() const { return code_ == 2; }

 private:
  int code_;
};

/// Device 0 in its primary context, which the runtime API uses too. The driver is loaded at run
/// time, so the harness builds without a CUDA toolkit. Every method throws CudaError.
class CudaDriver {
 public:
  CudaDriver();

  void* stream() const { return stream_; }
  std::byte* allocate(size_t size) const;
  void free(std::byte* memory) const;
  void fill(std::byte* memory, uint8_t value, size_t size) const;
  void upload(std::byte* device, const std::byte* host, size_t size) const;
  void download(std::byte* host, const std::byte* device, size_t size) const;
  void synchronize() const;

 private:
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const;

  void* library_;
  void* stream_ = nullptr;
};

}  // namespace tensorvet
