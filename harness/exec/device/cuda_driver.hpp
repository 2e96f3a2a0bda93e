#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace tensorvet {

/// A failed CUDA call. Errors from kernels are sticky, so the process is of no more use after one.
class CudaError : public std::runtime_error {
 public:
  /// In place of a CUresult.
  static constexpr int kNoDriver = -1;
  static constexpr int kBrokenDriver = -2;

  CudaError(const std::string& message, int code) : std::runtime_error(message), code_(code) {}

  bool is_bad_access() const { return code_ == 700 || (code_ >= 716 && code_ <= 717); }
  bool is_out_of_memory() const { return code_ == 2; }
  /// There is no driver, only the toolkit's stub of one, or no device.
  bool is_absence() const { return code_ == kNoDriver || code_ == 34 || code_ == 100; }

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

  /// The unit in which memory is mapped, or 0 if the driver has no virtual-memory API.
  size_t granule() const { return granule_; }
  /// Addresses with no memory behind them.
  std::byte* reserve(size_t size) const;
  /// These two take one granule.
  void map(std::byte* address) const;
  void unmap(std::byte* address) const;

 private:
  void* library_;
  void* stream_ = nullptr;
  int device_ = 0;
  size_t granule_ = 0;
};

/// For a plug-in that declares the CPU and uses a GPU all the same. If the process has an active
/// context, this waits for it, and throws CudaError if a kernel has failed there.
void check_cuda_contexts();

}  // namespace tensorvet
